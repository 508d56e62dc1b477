package load

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// UnderFaults is how the cluster served once the last fault had taken effect,
// and before it was healed.
type UnderFaults struct {
	// Of the records that were due after that fault, those that were
	// acknowledged, and those that a new reader could then fetch.
	Acked, Readable int64
	// ReadableInAll is all that this reader could fetch, warm-up and backlog included.
	ReadableInAll int64
}

// inject runs the caller's faults until stop is called.
func (t *trial) inject() (stop func()) {
	if t.hooks.Inject == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(t.ctx)
	var injecting sync.WaitGroup
	injecting.Go(func() {
		t.hooks.Inject(ctx, t.origin.Add(t.start.at), func() { t.tally.faulted(t.now()) })
	})
	t.injected = injecting.Wait
	return cancel
}

// probeUnderFaults reads the log from its start with the faults still in place.
func (t *trial) probeUnderFaults() *UnderFaults {
	since, acked := t.tally.sinceLastFault()
	var recent atomic.Int64
	var all atomic.Int64
	log := t.newViews(nil)
	for _, v := range log {
		v.visit = func(_ int64, _, value []byte) {
			if all.Add(1); identityOf(value).due > since {
				recent.Add(1)
			}
		}
	}
	t.cluster.refresh(t.ctx)
	ends, err := t.cluster.offsets(t.ctx, t.partitions, highWatermark)
	if err != nil { // A leader that cannot yet vouch for its high watermark still serves what lies below.
		ends = t.expectedEnds()
	}
	_ = t.readLogWithin(log, ends, min(quietPeriod, t.spec.Drain)) // What cannot be read is the finding.
	return &UnderFaults{Acked: acked, Readable: recent.Load(), ReadableInAll: all.Load()}
}

// faulted starts the count of acknowledgements anew.
func (t *tally) faulted(now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastFault, t.ackedSinceFault = now, 0
}

func (t *tally) sinceLastFault() (at time.Duration, acked int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lastFault, t.ackedSinceFault
}
