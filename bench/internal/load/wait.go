package load

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// pollInterval is short because every trial pays it several times over.
const pollInterval = time.Millisecond

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// poll waits for done, and reports false if ctx ends first.
func poll(ctx context.Context, done func() bool) bool {
	for !done() {
		if !pause(ctx, pollInterval) {
			return false
		}
	}
	return true
}

// pollProgress waits for done, and reports false if ctx ends first or progress stands still for patience.
func pollProgress(ctx context.Context, patience time.Duration, check func() (progress int64, done bool)) bool {
	last, moved := int64(-1), time.Now()
	for {
		progress, done := check()
		if done {
			return true
		}
		if progress != last {
			last, moved = progress, time.Now()
		}
		if time.Since(moved) > patience || !pause(ctx, pollInterval) {
			return false
		}
	}
}

// each runs do on all items at once, and returns the first error when all have finished.
func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}
