// Package await waits for time to pass, or for calls that run at once.
package await

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Time waits for d, and reports false if ctx ends first.
func Time(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Each runs do on all items at once, and returns the first error when all have finished.
func Each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
