package link

import (
	"context"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
)

// What one direction of a connection may have under way. Past it the sender
// waits, as it would for TCP's window.
const (
	maxChunks = 4096
	maxBytes  = 64 << 20
	readSize  = 256 << 10
)

type chunk struct {
	data []byte
	sent time.Time
}

// pipe is one direction of a connection. It reads ahead of what it delivers, so
// that a delay does not limit throughput.
type pipe struct {
	network  *Network
	from, to int32
	died     <-chan struct{} // the sender's process has ended
	closed   chan struct{}   // the sender has closed the connection
	chunks   chan chunk
	room     *semaphore.Weighted
}

func (n *Network) newPipe(from, to int32) *pipe {
	return &pipe{
		network: n, from: from, to: to, died: n.died(from), closed: make(chan struct{}),
		chunks: make(chan chunk, maxChunks), room: semaphore.NewWeighted(maxBytes),
	}
}

// run returns when nothing more will be delivered.
func (p *pipe) run(ctx context.Context, sender io.Reader, receiver io.Writer) {
	go p.fill(ctx, sender)
	for c := range p.chunks {
		if !p.awaitArrival(ctx, c) {
			return
		}
		if _, err := receiver.Write(c.data); err != nil {
			return
		}
		p.room.Release(int64(len(c.data)))
	}
}

func (p *pipe) fill(ctx context.Context, sender io.Reader) {
	defer close(p.chunks)
	defer close(p.closed)
	buffer := make([]byte, readSize)
	for ctx.Err() == nil {
		n, err := sender.Read(buffer)
		if n > 0 {
			p.push(ctx, slices.Clone(buffer[:n]))
		}
		if err != nil {
			return
		}
	}
}

func (p *pipe) push(ctx context.Context, data []byte) {
	c := chunk{data, time.Now()}
	if p.room.Acquire(ctx, int64(len(data))) != nil {
		return
	}
	select {
	case p.chunks <- c:
	case <-ctx.Done():
	}
}

// awaitArrival reports false if the chunk never arrives: what is being held when
// its sender closes or dies is dropped, so that the close reaches the other side.
func (p *pipe) awaitArrival(ctx context.Context, c chunk) bool {
	for {
		condition, changed := p.network.between(p.from, p.to)
		var arrival <-chan time.Time
		var closed, died <-chan struct{}
		if condition.Isolated {
			closed, died = p.closed, p.died
		} else if wait := condition.Delay - time.Since(c.sent); wait > 0 {
			arrival = time.After(wait)
		} else {
			return true
		}
		select {
		case <-arrival:
		case <-changed:
		case <-closed:
			return false
		case <-died:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
