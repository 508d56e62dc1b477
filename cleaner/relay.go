package cleaner

// A relay joins two stages of a pass. The first appends to buffer and calls send.
// The second is a function, which gets the buffers in order: during send, or on
// a goroutine of its own if the stages overlap.
type relay[T any] struct {
	buffer  []T
	consume func([]T) error

	// These are nil unless the stages overlap.
	filled, spare chan []T
	stopped       chan struct{}
	err           error // Of consume; valid once stopped is closed.
}

// overlap lets the first stage get up to depth buffers ahead of the second.
func (r *relay[T]) overlap(depth, capacity int) {
	r.buffer = make([]T, 0, capacity)
	// Either channel can hold every buffer, so only the wait for one blocks.
	r.filled, r.spare, r.stopped = make(chan []T, depth+1), make(chan []T, depth+1), make(chan struct{})
	for range depth {
		r.spare <- make([]T, 0, capacity)
	}
	go func() {
		defer close(r.stopped)
		for buffer := range r.filled {
			if r.err = r.consume(buffer); r.err != nil {
				return
			}
			r.spare <- buffer[:0]
		}
	}()
}

// send hands the buffer on and leaves an empty one. The second stage stops at its
// first error, which this or a later send returns, or else close.
func (r *relay[T]) send() error {
	if r.filled == nil {
		err := r.consume(r.buffer)
		r.buffer = r.buffer[:0]
		return err
	}
	r.filled <- r.buffer
	select {
	case r.buffer = <-r.spare:
		return nil
	case <-r.stopped:
		r.buffer = nil
		return r.err
	}
}

// close waits until the second stage has done with what was sent.
func (r *relay[T]) close() error {
	if r.filled == nil {
		return nil
	}
	close(r.filled)
	<-r.stopped
	return r.err
}
