package peer

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"
)

func listen(t *testing.T) *Mux {
	t.Helper()
	m, err := Listen("127.0.0.1:0", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func dialRaw(t *testing.T, m *Mux, text string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", m.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestConnectionsReachTheListenerOfTheirKindPastAStalledOne(t *testing.T) {
	m := listen(t)
	dialRaw(t, m, "HW")
	for _, kind := range []Kind{Replication, Raft, Control} {
		l := m.Listener(kind)
		out, err := Dial(t.Context(), m.Addr().String(), kind, 7)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := out.Write([]byte{byte(kind)}); err != nil {
			t.Fatal(err)
		}
		_ = out.Close()
		in, err := l.Accept()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(in.(*net.TCPConn)); err != nil || string(got) != string(rune(kind)) {
			t.Errorf("kind %d: read %q, %v", kind, got, err)
		}
		_ = in.Close()
	}
}

func TestStrangersAreHungUpOn(t *testing.T) {
	m := listen(t)
	m.Listener(Raft)
	for name, text := range map[string]string{
		"a Kafka client":        "\x00\x00\x00\x24\x00\x12\x00\x03\x00\x00",
		"another version":       "HWPR\x09\x02\x00\x00\x00\x01",
		"a kind nobody accepts": "HWPR\x01\x01\x00\x00\x00\x01",
	} {
		if _, err := dialRaw(t, m, text).Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCloseEndsListenersAndFreesThePort(t *testing.T) {
	m := listen(t)
	l := m.Listener(Control)
	dialRaw(t, m, "HW")
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept: %v", err)
	}
	if _, err := Dial(t.Context(), m.Addr().String(), Control, 1); !Refused(err) {
		t.Errorf("Dial: %v", err)
	}
}
