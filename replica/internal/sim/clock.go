package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

const ms = time.Millisecond

var dawn = time.Unix(1_800_000_000, 0)

// clock runs events in order of time and, at equal times, of scheduling.
type clock struct {
	elapsed   time.Duration
	events    eventHeap
	scheduled int
}

type event struct {
	at    time.Duration
	order int
	run   func()
}

func (c *clock) now() time.Time { return dawn.Add(c.elapsed) }

func (c *clock) after(delay time.Duration, run func()) {
	c.scheduled++
	heap.Push(&c.events, &event{c.elapsed + delay, c.scheduled, run})
}

// step runs the next event. The controller's timer ensures that there is one.
func (c *clock) step() {
	next := heap.Pop(&c.events).(*event)
	c.elapsed = next.at
	next.run()
}

func (c *clock) runFor(length time.Duration) {
	c.runUntil(length, func() bool { return false })
}

// runUntil reports whether done came true within limit.
func (c *clock) runUntil(limit time.Duration, done func() bool) bool {
	for end := c.elapsed + limit; !done(); c.step() {
		if c.elapsed >= end {
			return false
		}
	}
	return true
}

type eventHeap []*event

func (h eventHeap) Len() int      { return len(h) }
func (h eventHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *eventHeap) Push(e any)   { *h = append(*h, e.(*event)) }

func (h eventHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h *eventHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// random is the only source of chance in a run.
type random struct{ *rand.Rand }

func (r random) chance(p float64) bool { return r.Float64() < p }

func (r random) between(low, high time.Duration) time.Duration {
	return low + time.Duration(r.Int64N(int64(high-low)/1000+1))*time.Microsecond
}

func oneOf[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }
