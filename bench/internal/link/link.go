// Package link carries the traffic between the nodes of a local highwater
// cluster through this process, so that it can be delayed or held without root.
//
// The other nodes know a node by the address of its proxy. A connection's
// preamble names the node that dialled it, so each link is known by both ends.
package link

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"time"
)

const (
	// A peer connection opens with "HWPR", a version, a kind and the dialler's id.
	preambleSize    = 10
	preambleTimeout = 10 * time.Second
	acceptRetry     = 50 * time.Millisecond
)

// Condition is the state of all of one node's links. The zero value is healthy.
type Condition struct {
	Delay    time.Duration // added in each direction
	Isolated bool          // nothing passes, and nobody is told
}

// Network is the proxies of one cluster. The zero value is ready for use.
type Network struct {
	mu         sync.Mutex
	conditions map[int32]Condition
	lives      map[int32]context.Context // of each node's latest process
	changed    chan struct{}             // closed when a condition changes
}

// Set puts a node's links in a condition, which outlasts its process.
func (n *Network) Set(node int32, c Condition) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conditions == nil {
		n.conditions = map[int32]Condition{}
	}
	n.conditions[node] = c
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// between returns the worse of two nodes' conditions, and a channel that closes when it may have changed.
func (n *Network) between(a, b int32) (Condition, <-chan struct{}) {
	if a == b { // A broker reaches its own controller through the proxy too.
		return Condition{}, nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	x, y := n.conditions[a], n.conditions[b]
	return Condition{Delay: max(x.Delay, y.Delay), Isolated: x.Isolated || y.Isolated}, n.changed
}

// Open passes connections to front on to back, where a process of the node
// listens. Call gone when that process has ended: front then refuses
// connections, which is how the others tell a dead node from a silent one.
func (n *Network) Open(node int32, front, back string) (gone func(), err error) {
	listener, err := net.Listen("tcp", front)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.lives == nil {
		n.lives = map[int32]context.Context{}
	}
	n.lives[node] = life
	go func() {
		for life.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				go n.carry(conn, node, back)
			} else {
				time.Sleep(acceptRetry)
			}
		}
	}()
	return func() {
		listener.Close()
		end()
	}, nil
}

// carry serves one connection until either side closes it.
func (n *Network) carry(dialled net.Conn, node int32, back string) {
	defer dialled.Close()
	preamble := make([]byte, preambleSize)
	_ = dialled.SetReadDeadline(time.Now().Add(preambleTimeout))
	if _, err := io.ReadFull(dialled, preamble); err != nil {
		return
	}
	_ = dialled.SetReadDeadline(time.Time{})
	dialler := int32(binary.BigEndian.Uint32(preamble[preambleSize-4:]))
	served, err := net.DialTimeout("tcp", back, preambleTimeout)
	if err != nil {
		return
	}
	defer served.Close()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	out, in := n.newPipe(dialler, node), n.newPipe(node, dialler)
	out.push(ctx, preamble)
	go func() { defer cancel(); out.run(ctx, dialled, served) }()
	go func() { defer cancel(); in.run(ctx, served, dialled) }()
	<-ctx.Done()
}

// died returns a channel that closes when the node's present process ends.
func (n *Network) died(node int32) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if life := n.lives[node]; life != nil {
		return life.Done()
	}
	return nil
}
