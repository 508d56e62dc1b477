package controller

import (
	"context"
	"sync"
	"time"
)

// monitor is a mutex with a condition that can be awaited under a context.
type monitor struct {
	sync.Mutex
	changed chan struct{} // nil while nobody waits
}

// update runs change under the lock, and wakes the waiters.
func (m *monitor) update(change func()) {
	m.Lock()
	defer m.Unlock()
	change()
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// await returns once done, which runs under the lock, is true.
func (m *monitor) await(ctx context.Context, done func() bool) error {
	for {
		m.Lock()
		if done() {
			m.Unlock()
			return nil
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitFor is await with a time limit, and reports whether done came true.
func (m *monitor) awaitFor(ctx context.Context, limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return m.await(ctx, done) == nil
}

// bell wakes one goroutine. Rings that it has not yet heard count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// wait returns at a ring or after limit, and reports whether ctx is still alive.
func (b bell) wait(ctx context.Context, limit time.Duration) bool {
	select {
	case <-b:
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// pause reports whether ctx outlived d.
func pause(ctx context.Context, d time.Duration) bool { return bell(nil).wait(ctx, d) }

// outcome waits for a blocking call, or for ctx. The call must end by itself.
func outcome(ctx context.Context, blocking func() error) error {
	done := make(chan error, 1)
	go func() { done <- blocking() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
