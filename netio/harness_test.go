package netio

import (
	"context"
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what must happen.
const patience = 30 * time.Second

func testOptions() Options {
	return Options{
		Limits: Limits{MaxFrameBytes: 16 << 20, Idle: time.Hour, Stall: time.Hour},
		Admit:  AtMost(100), Sendfile: true, Log: slog.New(slog.DiscardHandler),
	}
}

// frameHandler handles frames one at a time.
type frameHandler struct {
	conn   *Conn
	handle func(*Conn, []byte) error
	ended  chan<- error
}

func (h frameHandler) Handle(frames [][]byte) error {
	for _, frame := range frames {
		if err := h.handle(h.conn, frame); err != nil {
			return err
		}
	}
	return nil
}

func (h frameHandler) Close() {
	select {
	case h.ended <- context.Cause(h.conn.Context()):
	default:
	}
}

func echo(c *Conn, frame []byte) error {
	reply := c.Reserve(len(frame))
	reply.Bytes = append(reply.Bytes, frame...)
	reply.Send()
	return nil
}

type testServer struct {
	*Server
	address string
	// ended receives why each connection ended.
	ended chan error
}

func serve(t testing.TB, server *Server, handle func(*Conn, []byte) error) testServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s, done := testServer{server, listener.Addr().String(), make(chan error, 16)}, make(chan struct{})
	go func() {
		defer close(done)
		server.Serve(t.Context(), listener, func(c *Conn) Handler { return frameHandler{c, handle, s.ended} })
	}()
	t.Cleanup(func() { <-done })
	return s
}

func (s testServer) dial(t testing.TB) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	return conn.(*net.TCPConn)
}

func receiveFrom[T any](t testing.TB, ch <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-ch:
	case <-time.After(patience):
		t.Fatal("nothing was received")
	}
	return value
}

func framed(payloads ...[]byte) (stream []byte) {
	for _, payload := range payloads {
		stream = append(binary.BigEndian.AppendUint32(stream, uint32(len(payload))), payload...)
	}
	return stream
}

func mustWrite(t testing.TB, conn net.Conn, stream []byte) {
	t.Helper()
	if _, err := conn.Write(stream); err != nil {
		t.Fatal(err)
	}
}

func readFrame(conn io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(conn, frame)
	return frame, err
}

func mustRead(t testing.TB, conn io.Reader) []byte {
	t.Helper()
	frame, err := readFrame(conn)
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

// testFile hands out ranges, and counts those that are still pinned.
type testFile struct {
	*os.File
	fd     int
	pinned atomic.Int64
	cut    atomic.Bool
}

func newTestFile(t testing.TB, content []byte) *testFile {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	f := &testFile{File: file, fd: int(file.Fd())}
	t.Cleanup(func() {
		_ = file.Close()
		if n := f.pinned.Load(); n != 0 {
			t.Errorf("%d ranges were not released exactly once", n)
		}
	})
	return f
}

func (f *testFile) pin(position, length int) FileRange {
	f.pinned.Add(1)
	return testRange{f, position, length}
}

type testRange struct {
	file             *testFile
	position, length int
}

func (r testRange) Len() int        { return r.length }
func (r testRange) Fd() (int, bool) { return r.file.fd, true }
func (r testRange) Position() int64 { return int64(r.position) }
func (r testRange) Cut() bool       { return r.file.cut.Load() }
func (r testRange) Recent() bool    { return r.length%2 == 0 } // So that both paths are taken.
func (r testRange) Release()        { r.file.pinned.Add(-1) }
func (r testRange) ReadAt(p []byte, off int64) (int, error) {
	return r.file.ReadAt(p, int64(r.position)+off)
}
