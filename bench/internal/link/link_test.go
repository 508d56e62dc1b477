package link

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is node 1 behind its proxy.
type rig struct {
	Network
	t     *testing.T
	back  net.Listener
	front string
	gone  func()
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, back: must(net.Listen("tcp", "127.0.0.1:0"))}
	t.Cleanup(func() { r.back.Close() })
	for r.gone == nil { // another process may take the port in between
		free := must(net.Listen("tcp", "127.0.0.1:0"))
		r.front = free.Addr().String()
		free.Close()
		r.gone, _ = r.Open(1, r.front, r.back.Addr().String())
	}
	t.Cleanup(r.gone)
	return r
}

// connect returns both ends of a connection whose preamble has passed.
func (r *rig) connect(dialler byte) (dialled, served net.Conn) {
	preamble := "HWPR\x01\x01\x00\x00\x00" + string(dialler)
	dialled = must(net.Dial("tcp", r.front))
	must(io.WriteString(dialled, preamble))
	served = must(r.back.Accept())
	r.t.Cleanup(func() { dialled.Close(); served.Close() })
	r.expect(served, preamble)
	return dialled, served
}

func (r *rig) expect(conn net.Conn, want string) {
	r.t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		r.t.Fatalf("read %.20q (%v), want %.20q", got, err, want)
	}
}

func (r *rig) expectError(conn net.Conn, within time.Duration, want error) {
	r.t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(within))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, want) {
		r.t.Fatalf("read %d bytes (%v), want %v", n, err, want)
	}
}

func TestIsolationHoldsOnlyThatNodesTrafficUntilItIsHealed(t *testing.T) {
	r := newRig(t)
	cut, cutServed := r.connect(2)
	other, otherServed := r.connect(3)
	r.Set(2, Condition{Isolated: true})
	for _, conn := range []net.Conn{cut, cutServed, other} {
		must(io.WriteString(conn, "hello"))
	}
	r.expect(otherServed, "hello")
	r.expectError(cutServed, 50*time.Millisecond, os.ErrDeadlineExceeded)
	r.expectError(cut, 50*time.Millisecond, os.ErrDeadlineExceeded)
	r.Set(2, Condition{})
	r.expect(cutServed, "hello")
	r.expect(cut, "hello")
}

func TestAnIsolatedNodeStillReachesItself(t *testing.T) {
	r := newRig(t)
	r.Set(1, Condition{Isolated: true})
	r.connect(1)
}

func TestADeadNodeRefusesConnectionsAndHangsUpThoughIsolated(t *testing.T) {
	r := newRig(t)
	dialled, served := r.connect(2)
	r.Set(1, Condition{Isolated: true})
	must(io.WriteString(served, "never delivered"))
	served.Close()
	r.expectError(dialled, time.Minute, io.EOF)
	r.gone()
	if _, err := net.Dial("tcp", r.front); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Fatalf("dialling a dead node gives %v", err)
	}
}

func TestADelayHoldsBytesBackButNotTheirSender(t *testing.T) {
	r := newRig(t)
	dialled, served := r.connect(2)
	r.Set(2, Condition{Delay: time.Hour})
	bulk := bytes.Repeat([]byte("0123456789abcdef"), 2<<20) // far more than the sockets hold
	_ = dialled.SetWriteDeadline(time.Now().Add(time.Minute))
	must(dialled.Write(bulk))
	r.expectError(served, 50*time.Millisecond, os.ErrDeadlineExceeded)

	const delay = 30 * time.Millisecond
	r.Set(2, Condition{Delay: delay})
	r.expect(served, string(bulk))
	sent := time.Now()
	must(io.WriteString(served, "last"))
	served.Close()
	r.expect(dialled, "last")
	if took := time.Since(sent); took < delay {
		t.Errorf("it arrived after %v, before the delay of %v", took, delay)
	}
	r.expectError(dialled, time.Minute, io.EOF)
}
