package netio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// acceptPause keeps a server that is out of descriptors from spinning.
const acceptPause = 50 * time.Millisecond

// Handler serves one connection, on that connection's goroutine.
type Handler interface {
	// Handle takes frames that arrived together, valid until it returns. An
	// error closes the connection once the replies before it have been sent.
	Handle(frames [][]byte) error
	// Close is called once, after the last Handle.
	Close()
}

// Options configure a Server.
type Options struct {
	Limits
	// LargeFrameBytes is the memory that all frames above 4 MiB may hold
	// together. It is raised to let one frame of the largest size through.
	LargeFrameBytes int64
	// Admit, given the number of open connections, says why a new one must be
	// closed at once, if it must.
	Admit func(open int) error
	// Sendfile off, or a system other than Linux, selects the copying path.
	Sendfile bool
	Log      *slog.Logger
}

// Stats count a server's traffic.
type Stats struct {
	BytesIn, BytesOut, BytesBySendfile atomic.Int64
	Connections                        atomic.Int64
}

// Server accepts connections and feeds their frames to handlers.
type Server struct {
	limits    Limits
	budget    *semaphore.Weighted
	admit     func(open int) error
	sendfile  bool
	copyBelow int
	stats     Stats

	log      *slog.Logger
	warnings *rate.Limiter // Peers must not be able to flood the log.
}

// NewServer returns a server that is not yet serving.
func NewServer(opts Options) *Server {
	oneFrame := int64(prefixBytes + opts.MaxFrameBytes)
	return &Server{
		limits:    opts.Limits,
		budget:    semaphore.NewWeighted(max(opts.LargeFrameBytes, oneFrame)),
		admit:     opts.Admit,
		sendfile:  opts.Sendfile && canSendfile,
		copyBelow: sendfileThreshold,
		log:       opts.Log,
		warnings:  rate.NewLimiter(1, 20),
	}
}

// Stats returns the server's live counters.
func (s *Server) Stats() *Stats { return &s.stats }

// Serve runs until ctx ends, then closes the listener, which must yield
// *net.TCPConn, and every connection, and waits for their handlers.
func (s *Server) Serve(ctx context.Context, listener net.Listener, open func(*Conn) Handler) {
	var conns sync.WaitGroup
	defer conns.Wait()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.warn("cannot accept a connection; if descriptors ran out, raise `ulimit -n`", listener.Addr(), err)
			time.Sleep(acceptPause)
		case s.admits(conn):
			s.stats.Connections.Add(1)
			conns.Go(func() {
				defer s.stats.Connections.Add(-1)
				if err := s.serve(ctx, conn.(*net.TCPConn), open); !isOrdinaryEnd(err) {
					s.warn("connection closed", conn.RemoteAddr(), err)
				}
			})
		}
	}
}

func (s *Server) admits(conn net.Conn) bool {
	err := s.admit(int(s.stats.Connections.Load()))
	if err != nil {
		s.warn("connection refused", conn.RemoteAddr(), err)
		_ = conn.Close()
	}
	return err == nil
}

// AtMost admits so many connections.
func AtMost(connections int) func(open int) error {
	return func(open int) error {
		if open >= connections {
			return fmt.Errorf("the limit is %d connections", connections)
		}
		return nil
	}
}

// serve returns why the connection ended.
func (s *Server) serve(ctx context.Context, tcp *net.TCPConn, open func(*Conn) Handler) error {
	reader, err := NewReader(tcp, s.limits)
	if err != nil {
		return errors.Join(err, tcp.Close())
	}
	reader.budget = s.budget
	defer reader.Release()
	conn := newConn(s, tcp, reader.raw)
	defer context.AfterFunc(ctx, func() { conn.Close(net.ErrClosed) })()
	handler := open(conn)
	defer handler.Close()

	err = s.pump(reader, conn, handler)
	// Requests that came before a bad one, or a half-close, are still answered.
	giveUp := time.AfterFunc(s.limits.Stall, func() { conn.Close(err) })
	defer giveUp.Stop()
	_ = conn.Drain()
	conn.Close(err)
	return context.Cause(conn.ctx)
}

func (s *Server) pump(reader *Reader, conn *Conn, handler Handler) error {
	for {
		frames, err := reader.Next()
		if err != nil {
			return err
		}
		bytes := 0
		for _, frame := range frames {
			bytes += prefixBytes + len(frame)
		}
		s.stats.BytesIn.Add(int64(bytes))
		if err := handler.Handle(frames); err != nil {
			return err
		}
		if err := conn.awaitWeight(maxPendingWeight); err != nil {
			return err
		}
	}
}

func (s *Server) warn(message string, address net.Addr, cause error) {
	if s.warnings.Allow() {
		s.log.Warn(message, "address", address, "cause", cause)
	}
}

func isOrdinaryEnd(err error) bool {
	for _, ordinary := range []error{io.EOF, net.ErrClosed, errIdle, context.Canceled, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, ordinary) {
			return true
		}
	}
	return false
}
