package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/highwater-log/highwater/engine/record"
)

// readback times every subscription reading the whole log.
func (t *trial) readback() error {
	ends, err := t.fill()
	if err != nil {
		return err
	}
	t.closeProducers()
	if err := t.hooks.Filled(); err != nil {
		return err
	}
	stopObserving := t.observe()
	t.openWindow()
	err = t.awaitReaders(t.ctx, t.consumers.views(), ends, t.spec.Drain)
	t.closeWindow()
	stopObserving()
	t.consumers.stop()
	if err != nil {
		return err
	}
	t.result.Records = t.end.totals.received - t.start.totals.received
	t.result.Consumed = new(t.result.Records)
	return t.reconcileFill(t.consumers.subscriptions[0])
}

// reconcileFill accounts for a workload whose records are all written beforehand.
func (t *trial) reconcileFill(log []*view) error {
	counts, err := t.reconcile(log)
	t.result.Counts = counts[early]
	return err
}

// fillAndVerify fills the log and reads it once, showing each topic's records to its visitor.
func (t *trial) fillAndVerify(visitors map[string]visitor) (ends []int64, err error) {
	if ends, err = t.fill(); err != nil {
		return nil, err
	}
	t.closeProducers()
	t.release()
	log, err := t.visitLog(ends, visitors)
	if err != nil {
		return nil, err
	}
	if err := t.reconcileFill(log); err != nil {
		return nil, err
	}
	return ends, t.hooks.Filled()
}

func (t *trial) visitLog(ends []int64, visitors map[string]visitor) ([]*view, error) {
	log := t.newViews(nil)
	for _, v := range log {
		v.visit = visitors[v.partition.topic]
	}
	return log, t.readLog(log, ends)
}

// seek times reads of the one batch that holds a random offset. Each consumer
// has one read outstanding, so the figure is a service time.
func (t *trial) seek() error {
	ends, err := t.fillAndVerify(nil)
	if err != nil {
		return err
	}
	defer t.observe()()
	ctx, cancel := context.WithCancel(t.ctx)
	var seeking sync.WaitGroup
	var current atomic.Uint32 // the phase
	for i := range t.spec.Consumers * t.spec.Subscriptions {
		seeking.Go(func() {
			if err := t.seekRandomly(ctx, rand.New(rand.NewPCG(t.spec.Seed, uint64(i))), ends, &current); ctx.Err() == nil {
				t.abort(err)
			}
		})
	}
	if t.sleepUntil(t.now()+t.spec.Warmup, nil) {
		t.openWindow()
		current.Store(uint32(measured))
		t.sleepUntil(t.start.at+t.spec.Duration, nil)
		current.Store(uint32(early))
		t.closeWindow()
	}
	cancel()
	seeking.Wait()
	if t.result.Records = t.end.totals.received - t.start.totals.received; t.result.Records == 0 {
		return fmt.Errorf("no fetch was answered within %s", t.spec.Duration)
	}
	return nil
}

func (t *trial) seekRandomly(ctx context.Context, random *rand.Rand, ends []int64, current *atomic.Uint32) error {
	fetchers := make([]*fetcher, len(t.partitions))
	before := make([]int64, len(t.partitions)+1) // the offsets of all earlier partitions
	for i, p := range t.partitions {
		fetchers[i] = t.cluster.newFetcher(p, 1, t.spec.Rack)
		defer fetchers[i].close()
		before[i+1] = before[i] + ends[i]
	}
	for {
		place := random.Int64N(before[len(ends)])
		i := sort.Search(len(ends), func(i int) bool { return before[i+1] > place })
		offset := place - before[i]
		read := run{identity: identity{due: t.now(), phase: phase(current.Load())}, count: 1}
		batches, err := fetchers[i].fetch(ctx, offset)
		if err != nil {
			return err
		}
		if len(batches) == 0 { // sent on to the replica in the consumer's rack
			continue
		}
		now := t.now()
		batch, _, err := record.Next(batches)
		if err != nil || batch.Verify() != nil || offset < batch.BaseOffset() || offset > batch.LastOffset() {
			return fmt.Errorf("a fetch from %s at offset %d did not return the batch that holds it", t.partitions[i], offset)
		}
		t.tally.received(now, []run{read})
	}
}
