package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxUnrouted bounds the connections that have been accepted and not yet handed on.
	maxUnrouted      = 1024
	acceptRetryDelay = 50 * time.Millisecond
	warnInterval     = 10 * time.Second
)

// Mux sorts the connections to one port by their kind.
type Mux struct {
	socket   net.Listener
	log      *slog.Logger
	warnings rate.Sometimes
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu        sync.Mutex
	listeners map[Kind]*listener
	ctx       context.Context // ends with Close
}

// Listen binds address and starts sorting connections.
func Listen(address string, log *slog.Logger) (*Mux, error) {
	socket, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("peer listener: %w", err)
	}
	m := &Mux{socket: socket, log: log, warnings: rate.Sometimes{Interval: warnInterval}, listeners: map[Kind]*listener{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.running.Go(m.accept)
	return m, nil
}

// Addr is the bound address.
func (m *Mux) Addr() net.Addr { return m.socket.Addr() }

// Close frees the port and closes every Listener. Connections already handed on stay open.
func (m *Mux) Close() error {
	m.stop()
	err := m.socket.Close()
	m.running.Wait()
	return err
}

// Listener yields each connection of kind k, as a *net.TCPConn whose preamble has been read.
// Connections of a kind that has no open Listener are closed.
func (m *Mux) Listener(k Kind) net.Listener {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := m.listeners[k]; l != nil && l.ctx.Err() == nil {
		return l
	}
	l := &listener{addr: m.Addr(), conns: make(chan net.Conn)}
	l.ctx, l.stop = context.WithCancel(m.ctx)
	m.listeners[k] = l
	return l
}

func (m *Mux) accept() {
	unrouted := make(chan struct{}, maxUnrouted)
	for m.ctx.Err() == nil {
		conn, err := m.socket.Accept()
		if err != nil {
			m.warn("cannot accept a connection from another node", err)
			select {
			case <-time.After(acceptRetryDelay):
			case <-m.ctx.Done():
			}
			continue
		}
		select {
		case unrouted <- struct{}{}:
			m.running.Go(func() {
				if !m.route(conn) {
					_ = conn.Close()
				}
				<-unrouted
			})
		default:
			_ = conn.Close()
		}
	}
}

// route reports whether a listener took conn.
func (m *Mux) route(conn net.Conn) bool {
	ctx, cancel := context.WithTimeout(m.ctx, preambleTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	kind, err := readPreamble(conn)
	if !keep() {
		return false
	}
	if err != nil {
		// A probe connects and says nothing.
		if _, broken := errors.AsType[*net.OpError](err); !broken && !errors.Is(err, io.EOF) {
			m.warn("refused a connection to the peer listener", fmt.Errorf("%s: %w", conn.RemoteAddr(), err))
		}
		return false
	}
	m.mu.Lock()
	l := m.listeners[kind]
	m.mu.Unlock()
	if l == nil {
		return false
	}
	select {
	case l.conns <- conn:
		return true
	case <-l.ctx.Done():
	case <-ctx.Done():
	}
	return false
}

func (m *Mux) warn(message string, err error) {
	if m.ctx.Err() == nil {
		m.warnings.Do(func() { m.log.Warn(message, "error", err) })
	}
}

type listener struct {
	addr  net.Addr
	conns chan net.Conn
	ctx   context.Context
	stop  context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Close() error {
	l.stop()
	return nil
}
