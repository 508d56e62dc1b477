package load

import (
	"context"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// schedule yields due times. They depend on the seed alone, never on the cluster.
type schedule struct {
	origin   time.Duration
	rate     float64
	burst    float64    // records that are due at once, or 0
	random   *rand.Rand // nil for even arrivals
	position float64    // in mean gaps from the origin, so that rounding never accumulates
}

func newSchedule(spec Spec, origin time.Duration) *schedule {
	s := &schedule{origin: origin, rate: spec.Rate, burst: float64(spec.Arrivals.Burst())}
	if spec.Arrivals == Poisson {
		s.random = rand.New(rand.NewPCG(spec.Seed, 0))
	}
	return s
}

func (s *schedule) due() time.Duration {
	position := s.position
	if s.burst > 0 {
		position = math.Floor(position/s.burst) * s.burst
	}
	return s.origin + time.Duration(min(position*float64(time.Second)/s.rate, float64(maxLatency)))
}

func (s *schedule) advance() {
	if s.random == nil {
		s.position++
	} else {
		s.position += s.random.ExpFloat64()
	}
}

const (
	// minWakeGap keeps a high rate from costing a whole core: records due within it go out together.
	minWakeGap = 50 * time.Microsecond
	// maxNap bounds a sleep that cannot be interrupted.
	maxNap = 20 * time.Millisecond
	// maxLead bounds how early a sleep may be set to end.
	maxLead = 100 * time.Microsecond
	// maxRound bounds the records offered between two readings of the clock.
	maxRound = 256
	// blockedWrite is the length of a flush from which it is taken to have waited for the broker.
	blockedWrite = time.Millisecond
)

// pacer offers records at their due times, to each producer in turn.
type pacer struct {
	trial    *trial
	schedule *schedule
	start    time.Duration // of the window
	closes   atomic.Int64  // its end, which may be brought forward
	lateness *hdrhistogram.Histogram

	turn      int
	lead      time.Duration // how early a sleep is set to end
	unblocked time.Duration // when the cluster last let the pacer go on; lateness before it is not the generator's
}

func (p *pacer) end() time.Duration { return time.Duration(p.closes.Load()) }

// run returns when the schedule or ctx ends, with the number of the window's records that it never offered.
func (p *pacer) run(ctx context.Context) (unsent int64) {
	defer sharpenSleep()()
	var woke time.Duration
	for ctx.Err() == nil {
		due, now := p.schedule.due(), p.trial.now()
		switch {
		case due >= p.end():
			return 0
		case due > now:
			woke = p.napUntil(min(max(due, woke+minWakeGap), now+maxNap))
		default:
			p.offerDue(ctx, now)
		}
	}
	return max(0, int64(math.Round((p.end()-max(p.schedule.due(), p.start)).Seconds()*p.schedule.rate)))
}

// napUntil returns the time at which it woke. An idle processor takes tens
// of microseconds to wake, so the sleep ends early and any remainder is spun.
// Stepping down three times as fast as up makes that needed one time in four.
func (p *pacer) napUntil(at time.Duration) time.Duration {
	const step = 250 * time.Nanosecond
	sleep(max(at-p.lead-p.trial.now(), time.Microsecond))
	now := p.trial.now()
	if now >= at {
		p.lead = min(p.lead+step, maxLead)
		return now
	}
	p.lead = max(p.lead-3*step, 0)
	for now < at && at-now <= maxLead { // further off, a signal cut the sleep short
		now = p.trial.now()
	}
	return now
}

func (p *pacer) offerDue(ctx context.Context, now time.Duration) {
	producers, first := p.trial.producers, p.turn
	var full *producer
	for due := p.schedule.due(); due <= now && due < p.end() && p.turn-first < maxRound; due = p.schedule.due() {
		next := producers[p.turn%len(producers)]
		if next.free() <= 0 {
			full = next
			break
		}
		ph := early
		if due >= p.start {
			ph = measured
			recordLatency(p.lateness, now-max(due, p.unblocked), 1)
		}
		next.offer(ph, due)
		p.turn++
		p.schedule.advance()
	}
	offered := p.trial.now()
	for i := range min(p.turn-first, len(producers)) {
		producers[(first+i)%len(producers)].sender.flush()
	}
	p.trial.tally.sent(int64(p.turn - first))
	if full != nil {
		full.awaitRoom(ctx.Done())
	}
	if now := p.trial.now(); full != nil || now-offered > blockedWrite {
		p.unblocked = now
	}
}
