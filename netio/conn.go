package netio

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// A connection is not read while its unsent replies weigh more than
	// maxPendingWeight; an empty reply weighs baseWeight.
	maxPendingWeight = 1 << 20
	baseWeight       = 1 << 10
)

// Conn is the sending side of an accepted connection. Its methods are safe for
// concurrent use, and none but Drain waits for the peer.
type Conn struct {
	server *Server
	tcp    *net.TCPConn
	raw    syscall.RawConn
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	lighter sync.Cond // Signalled when weight falls or the connection closes.
	queue   []*Reply  // Reserved and not yet being written, oldest first.
	weight  int       // Of the queue and the transfer together.
	writing bool      // Some goroutine owns the fields below.
	closed  bool

	transfer transfer
	writeErr error
	once     func(fd uintptr) bool // c.writeOnce, bound once.
}

func newConn(s *Server, tcp *net.TCPConn, raw syscall.RawConn) *Conn {
	c := &Conn{server: s, tcp: tcp, raw: raw}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.lighter.L = &c.mu
	c.once = c.writeOnce
	return c
}

// Context ends when the connection closes.
func (c *Conn) Context() context.Context { return c.ctx }

// RemoteAddr is the peer's address.
func (c *Conn) RemoteAddr() net.Addr { return c.tcp.RemoteAddr() }

// Reserve takes the next place in the order of replies. heldBytes estimates the
// memory that the reply and its request tie up, which drives back-pressure.
// Every reserved reply must be finished.
func (c *Conn) Reserve(heldBytes int) *Reply {
	r := replyPool.Get().(*Reply)
	r.conn, r.weight = c, baseWeight+heldBytes
	r.Bytes = append(r.Bytes, make([]byte, prefixBytes)...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.queue = append(c.queue, r)
		c.weight += r.weight
	}
	return r
}

func (c *Conn) finish(r *Reply) {
	c.mu.Lock()
	r.finished = true
	closed := c.closed
	c.mu.Unlock()
	if closed {
		r.release()
	}
}

// Flush writes the finished replies that no unfinished one precedes.
func (c *Conn) Flush() {
	c.mu.Lock()
	start := !c.writing && c.takeFinished()
	c.mu.Unlock()
	if start {
		c.write()
	}
}

// takeFinished makes one transfer of the finished replies at the queue's head.
func (c *Conn) takeFinished() bool {
	n := 0
	for n < len(c.queue) && c.queue[n].finished {
		n++
	}
	if c.writing = n > 0; c.writing {
		c.transfer.reply = c.queue[0]
		for _, next := range c.queue[1:n] {
			c.transfer.reply.absorb(next)
		}
		c.queue = slices.Delete(c.queue, 0, n)
	}
	return c.writing
}

// write sends on the caller's goroutine for as long as the socket takes it all.
func (c *Conn) write() {
	for {
		err := c.raw.Write(c.once)
		if err == nil {
			err = c.writeErr
		}
		if errors.Is(err, syscall.EAGAIN) {
			go c.writeSlowly()
			return
		}
		if !c.endTransfer(err) {
			return
		}
	}
}

func (c *Conn) writeOnce(fd uintptr) bool {
	c.writeErr = c.transfer.writeTo(int(fd))
	return true
}

// writeSlowly waits for the peer, for as long as it keeps taking bytes.
func (c *Conn) writeSlowly() {
	var err error
	for before := -1; c.transfer.total > before; {
		before = c.transfer.total
		_ = c.tcp.SetWriteDeadline(time.Now().Add(c.server.limits.Stall)) // If closed, Write says so.
		err = c.raw.Write(func(fd uintptr) bool {
			return c.writeOnce(fd) && !errors.Is(c.writeErr, syscall.EAGAIN)
		})
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		err = errStalled
	}
	if err == nil {
		err = c.writeErr
	}
	_ = c.tcp.SetWriteDeadline(time.Time{})
	if c.endTransfer(err) {
		c.write()
	}
}

// endTransfer reports whether it has begun another.
func (c *Conn) endTransfer(err error) bool {
	weight := c.transfer.reply.weight
	c.transfer.end()
	if err != nil {
		// A reset discards what is queued, which may refer to truncated pages.
		_ = c.tcp.SetLinger(0)
		c.Close(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.weight -= weight
	c.lighter.Broadcast()
	return c.takeFinished()
}

// Drain waits until every reserved reply has been written.
func (c *Conn) Drain() error { return c.awaitWeight(0) }

func (c *Conn) awaitWeight(most int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.weight > most && !c.closed {
		c.lighter.Wait()
	}
	if c.closed {
		return context.Cause(c.ctx)
	}
	return nil
}

// Close drops the connection and its unsent replies. The first cause is kept.
func (c *Conn) Close(cause error) {
	c.cancel(cause)
	c.mu.Lock()
	for _, r := range c.queue {
		if r.finished {
			r.release()
		}
	}
	c.queue, c.closed = nil, true
	c.lighter.Broadcast()
	c.mu.Unlock()
	_ = c.tcp.Close()
}
