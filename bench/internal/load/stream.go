package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/highwater-log/highwater/bench/internal/verify"
)

// offering is load that is being offered.
type offering struct {
	start    time.Duration   // when the window is due to open
	warm     <-chan struct{} // closes if the warm-up must end sooner
	measure  func()          // called as the window opens
	stop     func()          // called as it closes
	spent    <-chan struct{} // closes if the window must end sooner
	finished chan struct{}   // closes when every record has been offered
	unsent   int64           // records of the window that never were
}

func (t *trial) offerPaced(ctx context.Context) *offering {
	return t.pace(ctx, t.spec.Warmup, t.spec.Duration)
}

// pace offers records at the spec's rate. Those due after warmup are measured, until duration is over or stop is called.
func (t *trial) pace(ctx context.Context, warmup, duration time.Duration) *offering {
	now := t.now()
	o := &offering{start: now + warmup, measure: func() {}, finished: make(chan struct{})}
	p := &pacer{trial: t, schedule: newSchedule(t.spec, now), start: o.start, lateness: newHistogram()}
	p.closes.Store(int64(o.start + duration))
	o.stop = func() { p.closes.Store(int64(min(p.end(), t.now()))) }
	go func() {
		defer close(o.finished)
		o.unsent = p.run(ctx)
		if p.lateness.TotalCount() > 0 {
			t.result.Lateness = p.lateness
		}
	}()
	return o
}

func (t *trial) offerFlatOut(ctx context.Context) *offering {
	q := newQuota(math.MaxInt64)
	warmup, window := t.spec.shares()
	q.warmupLeft = warmup
	spent := make(chan struct{})
	o := &offering{
		start: t.now() + t.spec.Warmup, warm: q.warm, measure: func() { q.measure(window) }, stop: q.stop,
		spent: spent, finished: make(chan struct{}),
	}
	go func() {
		defer close(o.finished)
		t.flood(ctx, q)
		poll(ctx, func() bool { return t.outstanding() == 0 })
		close(spent)
	}()
	return o
}

// stream produces and consumes at once.
func (t *trial) stream() error {
	if t.spec.Backlog > 0 {
		if _, err := t.fill(); err != nil {
			return err
		}
		if err := t.evict(); err != nil {
			return err
		}
	}
	defer t.observe()()
	ctx, giveUp := context.WithCancel(t.ctx)
	defer giveUp()
	offer := t.offerFlatOut
	if t.spec.Rate > 0 {
		offer = t.offerPaced
	}
	o := offer(ctx)
	appended := t.holdWindow(o)

	defer time.AfterFunc(t.spec.Drain, giveUp).Stop()
	defer context.AfterFunc(ctx, t.closeProducers)() // frees a feeder that is stuck in a write
	t.drain(ctx, o)
	if t.spec.Acks != AcksNone { // with acks=0, closing might discard records that are still in a socket
		t.closeProducers()
		t.result.Unavailable = t.longestGap()
	}

	err := t.verify(ctx)
	m := &t.result
	t.countUnsent(o)
	t.countWork(appended)
	switch {
	case err != nil || t.hasFaults():
		return err
	case m.Counts.Sent > 0 && m.Counts.Acked+m.Counts.Stored == 0:
		return errNothingWorks
	case m.Counts.Sent == 0 && t.spec.Rate > 0 && t.spec.Backlog == 0:
		return errors.New("no record was due within the window; raise rate or duration")
	}
	return nil
}

// drain waits until every record has been offered and has had its answer, or until ctx ends.
func (t *trial) drain(ctx context.Context, o *offering) {
	<-o.finished
	poll(ctx, func() bool { return t.outstanding() == 0 })
}

func (t *trial) countUnsent(o *offering) {
	if o.unsent > 0 && t.ctx.Err() == nil {
		t.result.Counts.Add(Counts{Sent: o.unsent, Failed: o.unsent})
		t.tally.failed(errNotSent, o.unsent)
	}
}

// holdWindow opens and closes the window, and returns how far the leaders' logs grew within it, if that is known.
func (t *trial) holdWindow(o *offering) (appended *int64) {
	if !t.sleepUntil(o.start, o.warm) {
		return nil
	}
	t.openWindow()
	if t.spec.HasLongWindow() {
		t.tally.divideInThirds(t.start.at, t.spec.Duration)
	}
	o.measure()
	t.tally.watchGaps(t.start.at, len(t.partitions))
	before := t.probe()
	stopFaults := t.inject()
	t.sleepUntil(min(o.start, t.start.at)+t.spec.Duration, o.spent)
	o.stop()
	stopFaults()
	after := t.probe()
	t.closeWindow()
	first, last := before(), after()
	t.result.Committed = growth(first.committed, last.committed)
	t.result.Deleted = growth(first.deleted, last.deleted)
	t.result.ReplicatedAcrossRacks = growth(first.acrossRacks, last.acrossRacks)
	return growth(first.appended, last.appended)
}

// sleepUntil reports false if the trial was aborted.
func (t *trial) sleepUntil(at time.Duration, sooner <-chan struct{}) bool {
	select {
	case <-time.After(at - t.now()):
	case <-sooner:
	case <-t.ctx.Done():
	}
	return t.ctx.Err() == nil
}

// extent is the length of all the logs together, where the leaders told it in time.
type extent struct {
	appended, committed, deleted *int64 // records
	acrossRacks                  *int64 // bytes on the followers outside their leader's rack
}

// probe asks for the extent now, without holding up the caller.
func (t *trial) probe() (wait func() extent) {
	ctx, cancel := context.WithTimeout(t.ctx, max(t.spec.Duration/10, 250*time.Millisecond))
	var e extent
	var asking sync.WaitGroup
	ask := func(at boundary, total **int64) {
		asking.Go(func() {
			offsets, err := t.cluster.offsets(ctx, t.partitions, at)
			if err != nil { // the stock client does not tell this one that a leader has moved
				t.cluster.refresh(ctx)
				offsets, err = t.cluster.offsets(ctx, t.partitions, at)
			}
			if err == nil {
				*total = new(sum(offsets))
			}
		})
	}
	ask(highWatermark, &e.committed)
	if t.spec.Acks == AcksNone {
		ask(logEnd, &e.appended)
	}
	if t.spec.HasLongWindow() {
		ask(logStart, &e.deleted)
	}
	if t.spec.Rack != "" {
		asking.Go(func() { e.acrossRacks = t.cluster.bytesAcrossRacks(ctx) })
	}
	return func() extent {
		defer cancel()
		asking.Wait()
		return e
	}
}

func growth(before, after *int64) *int64 {
	if before == nil || after == nil {
		return nil
	}
	return new(max(0, *after-*before))
}

func (t *trial) countWork(appended *int64) {
	m := &t.result
	switch {
	case t.spec.Acks != AcksNone:
		m.Records = t.end.totals.acked - t.start.totals.acked
	case appended != nil && !t.hasFaults():
		m.Records = *appended
	default: // a log that may have been cut, or did not tell its length, is judged by what it kept
		m.Records = m.Counts.Stored
	}
	if t.spec.Consumers == 0 {
		return
	}
	m.Consumed = new(t.end.totals.received - t.start.totals.received)
	if at, ok := t.backlogReadAt(); ok && t.spec.Backlog > 0 {
		m.BacklogDrained = new(at - t.start.at)
	}
}

// longestGap includes an outage that lasts to the window's end.
func (t *trial) longestGap() *time.Duration {
	used := t.perPartition(func(ledgers *[phases]verify.Ledger) int64 { return ledgers[measured].Sent() })
	t.tally.mu.Lock()
	defer t.tally.mu.Unlock()
	longest := t.tally.longestGap
	for i, last := range t.tally.lastAck {
		if used[i] > 0 {
			longest = max(longest, t.end.at-last)
		}
	}
	return &longest
}

// fill writes the backlog flat out, and returns the logs' ends once it is committed.
func (t *trial) fill() ([]int64, error) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	records := max(1, t.spec.FillBytes()/int64(t.spec.RecordSize))
	var flooding sync.WaitGroup
	flooding.Go(func() { t.flood(ctx, newQuota(records)) })
	var failed int64
	done := pollProgress(ctx, t.spec.Drain, func() (int64, bool) {
		totals := t.tally.snapshot()
		failed = totals.failed
		return totals.acked + totals.written, totals.acked+totals.written >= records || failed > 0
	})
	if !done || failed > 0 {
		cancel()
		t.closeProducers()
		flooding.Wait()
		return nil, fmt.Errorf("could not write %d records beforehand", records)
	}
	flooding.Wait()
	ends, err := t.awaitCommitted()
	if err != nil {
		return nil, err
	}
	for _, v := range t.consumers.views() {
		if end := ends[v.partition.ordinal]; v.position.Load() < end {
			v.goal.Store(end)
		}
	}
	return ends, nil
}

// backlogReadAt is when the last consumer came to the end of what fill wrote.
func (t *trial) backlogReadAt() (at time.Duration, ok bool) {
	at = t.start.at
	for _, v := range t.consumers.views() {
		reached := time.Duration(v.reached.Load())
		if v.goal.Load() > 0 && reached == 0 {
			return 0, false
		}
		at = max(at, reached)
	}
	return at, true
}
