package load

import (
	"context"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
)

// pollInterval is short because every trial pays it several times over.
const pollInterval = time.Millisecond

// poll waits for done, and reports false if ctx ends first.
func poll(ctx context.Context, done func() bool) bool {
	for !done() {
		if !await.Time(ctx, pollInterval) {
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
		if time.Since(moved) > patience || !await.Time(ctx, pollInterval) {
			return false
		}
	}
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}
