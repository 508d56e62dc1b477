package cleaner

import (
	"context"
	"math"
	"time"

	"golang.org/x/time/rate"
)

// throttleSlice is how much of the budget is taken, or saved up, at a time. It is
// also how soon, for each thread, a changed rate takes effect.
const throttleSlice = 100 * time.Millisecond

// throttle is the budget of bytes that all passes share.
type throttle struct{ limiter *rate.Limiter }

func newThrottle(bytesPerSecond float64) *throttle {
	t := &throttle{rate.NewLimiter(rate.Inf, 1)}
	t.setRate(bytesPerSecond)
	return t
}

func (t *throttle) setRate(bytesPerSecond float64) {
	slice := bytesPerSecond * throttleSlice.Seconds()
	t.limiter.SetBurst(int(max(1, min(slice, math.MaxInt32))))
	t.limiter.SetLimit(min(rate.Limit(bytesPerSecond), rate.Inf))
}

// wait returns when the budget has covered bytes, or ctx has ended.
func (t *throttle) wait(ctx context.Context, bytes int) error {
	for bytes > 0 && ctx.Err() == nil {
		n := min(bytes, t.limiter.Burst())
		// Short of ctx ending, this fails only if the burst has just shrunk.
		if t.limiter.WaitN(ctx, n) == nil {
			bytes -= n
		}
	}
	return ctx.Err()
}
