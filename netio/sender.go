package netio

import (
	"net"
	"syscall"
	"time"
)

// Sender writes on a connection that this process made. It is not safe for
// concurrent use.
type Sender struct {
	conn  *net.TCPConn
	raw   syscall.RawConn
	stall time.Duration

	unsent  []byte
	attempt func(fd uintptr) bool // s.trySend, bound once.
}

// NewSender writes to conn, whose write deadline it takes over.
func NewSender(conn *net.TCPConn, limits Limits) (*Sender, error) {
	raw, err := conn.SyscallConn()
	s := &Sender{conn: conn, raw: raw, stall: limits.Stall}
	s.attempt = s.trySend
	return s, err
}

// Send writes all of p. It costs a timer only when the socket is full.
func (s *Sender) Send(p []byte) error {
	s.unsent = p
	if err := s.raw.Write(s.attempt); err != nil || len(s.unsent) == 0 {
		return err
	}
	if err := s.conn.SetWriteDeadline(time.Now().Add(s.stall)); err != nil {
		return err
	}
	if _, err := s.conn.Write(s.unsent); err != nil {
		return err
	}
	return s.conn.SetWriteDeadline(time.Time{})
}

func (s *Sender) trySend(fd uintptr) bool {
	n, _ := send(int(fd), s.unsent, false) // A broken connection fails the write of the rest too.
	s.unsent = s.unsent[n:]
	return true
}
