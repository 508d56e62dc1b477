package load

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// longWindow is the shortest in which a change between the ends can be told from noise.
const longWindow = 10 * time.Second

// HasLongWindow reports whether the trial is a stream that is worth watching for drift.
func (s Spec) HasLongWindow() bool { return s.Workload == Stream && s.Duration >= longWindow }

// thirds keeps latencies by the third of the window in which their records were due. Nil keeps none.
type thirds struct {
	start, length time.Duration // of the window
	latencies     [3]*hdrhistogram.Histogram
}

func (t *thirds) observe(r run, latency time.Duration) {
	if t != nil {
		recordLatency(t.latencies[min(max(3*(r.due-t.start)/t.length, 0), 2)], latency, r.count)
	}
}

func (t *thirds) histograms() []*hdrhistogram.Histogram {
	if t == nil {
		return nil
	}
	return t.latencies[:]
}

func (t *tally) divideInThirds(start, length time.Duration) {
	divided := &thirds{start, length, [3]*hdrhistogram.Histogram{newHistogram(), newHistogram(), newHistogram()}}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ack.thirds = divided
}
