package load

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
)

// quota hands out the records of a flat-out phase.
type quota struct {
	mu    sync.Mutex
	phase phase
	left  int64
	// warmupLeft counts down a warm-up's share of max.bytes, and closes warm at the end of it.
	warmupLeft int64
	warm       chan struct{}
	done       chan struct{}
}

// newQuota allows a number of records of the early phase.
func newQuota(records int64) *quota {
	return &quota{left: records, warmupLeft: math.MaxInt64, warm: make(chan struct{}), done: make(chan struct{})}
}

// claim grants up to want records; none means that the quota is spent.
func (q *quota) claim(want int64) (granted int64, ph phase) {
	q.mu.Lock()
	defer q.mu.Unlock()
	granted = min(want, q.left)
	if granted == 0 {
		return 0, q.phase
	}
	if q.left -= granted; q.left == 0 {
		close(q.done)
	}
	if q.warmupLeft > 0 {
		if q.warmupLeft -= granted; q.warmupLeft <= 0 {
			close(q.warm)
		}
	}
	return granted, q.phase
}

// measure starts the measured phase, with an allowance of its own.
func (q *quota) measure(records int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.left > 0 {
		q.phase, q.left = measured, records
	}
}

func (q *quota) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.left > 0 {
		q.left = 0
		close(q.done)
	}
}

// shares divides max.bytes between warm-up and window in proportion to their lengths.
func (s Spec) shares() (warmup, window int64) {
	if s.MaxBytes == 0 {
		return math.MaxInt64, math.MaxInt64
	}
	records := s.MaxBytes / int64(s.RecordSize)
	warmup = int64(float64(records) * s.Warmup.Seconds() / (s.Warmup + s.Duration).Seconds())
	return max(warmup, 1), max(records-warmup, 1)
}

// flood sends as fast as the cluster allows until the quota is spent or ctx ends.
func (t *trial) flood(ctx context.Context, q *quota) {
	defer context.AfterFunc(ctx, q.stop)()
	_ = await.Each(t.producers, func(p *producer) error {
		if raw, ok := p.sender.(*rawSender); ok && t.spec.Keys.Count == 0 {
			raw.flood(q)
		} else {
			p.flood(q)
		}
		return nil
	})
}

// flood keeps the client's buffer full.
func (p *producer) flood(q *quota) {
	var busy time.Duration
	defer func() { p.trial.tally.worked(busy) }()
	round := int64(p.router.perBatch * len(p.topic.partitions))
	for p.awaitRoom(q.done) {
		granted, ph := q.claim(min(p.free(), round))
		if granted == 0 {
			return
		}
		now := p.trial.now()
		p.trial.tally.sent(granted)
		for range granted {
			p.offer(ph, now)
		}
		if ph == measured {
			busy += p.trial.now() - now
		}
		p.sender.flush()
	}
}
