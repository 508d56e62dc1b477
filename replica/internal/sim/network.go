package sim

import "time"

// The ends of a link are brokers, by id, and these.
const (
	controllerEnd = 0
	clientEnd     = 5
	ends          = 6
)

// network knows which links are blocked, each direction on its own.
type network struct {
	blocks [ends][ends]int
}

func (n *network) blocked(from, to int32) bool { return n.blocks[from][to] > 0 }

// block silently holds traffic from one end to others, until undo is called.
func (c *cluster) block(from int32, to ...int32) (undo func()) {
	c.tracef("FAULT links from %d to %v are blocked", from, to)
	for _, end := range to {
		c.blocks[from][end]++
	}
	return func() {
		c.tracef("links from %d to %v are open", from, to)
		for _, end := range to {
			c.blocks[from][end] = max(c.blocks[from][end]-1, 0)
		}
	}
}

// sever blocks both directions.
func (c *cluster) sever(end int32, others ...int32) (undo func()) {
	undos := []func(){c.block(end, others...)}
	for _, other := range others {
		undos = append(undos, c.block(other, end))
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

func (c *cluster) mishap() bool { return c.stormy && c.chance(c.settings.mishaps) }

func (c *cluster) latency() time.Duration {
	if c.mishap() {
		return c.between(20*ms, time.Second)
	}
	return c.between(ms/2, 6*ms)
}

// post sends a message that can be lost, or overtaken by later ones.
func (c *cluster) post(from, to int32, deliver func()) {
	if !c.blocked(from, to) && !c.mishap() {
		c.after(c.latency(), deliver)
	}
}

// stream is one direction of a connection. It loses and reorders nothing, but
// stalls at a mishap and for as long as its link is blocked.
type stream struct {
	*cluster
	from, to int32
	queue    []func()
}

func (s *stream) send(deliver func()) {
	if s.queue = append(s.queue, deliver); len(s.queue) == 1 {
		s.after(s.latency(), s.deliverNext)
	}
}

func (s *stream) deliverNext() {
	if s.blocked(s.from, s.to) {
		s.after(s.between(20*ms, 100*ms), s.deliverNext)
		return
	}
	deliver := s.queue[0]
	if s.queue = s.queue[1:]; len(s.queue) > 0 {
		s.after(s.latency(), s.deliverNext)
	}
	deliver()
}
