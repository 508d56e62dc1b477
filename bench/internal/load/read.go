package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/engine/record"
)

// readback times every subscription reading the whole log, over and over.
func (t *trial) readback() error {
	ends, err := t.fill()
	if err != nil {
		return err
	}
	t.closeProducers()
	if err := t.evict(); err != nil {
		return err
	}
	stopObserving := t.observe()
	t.openWindow()
	err = t.readInPasses(ends)
	t.closeWindow()
	stopObserving()
	t.consumers.stop()
	if err != nil {
		return err
	}
	t.result.Consumed = new(t.result.Records)
	return t.reconcileFill(t.consumers.subscriptions[0])
}

// readInPasses lets the trial's consumers read to the ends, and then new ones
// after them until the window is over. A group reads only once: it takes longer to form than to read.
func (t *trial) readInPasses(ends []int64) error {
	received := func() int64 { return t.tally.snapshot().received - t.start.totals.received }
	if err := t.awaitReaders(t.ctx, t.consumers.views(), ends, t.spec.Drain); err != nil {
		return err
	}
	last, perPass := t.consumers, received()
	defer func() {
		t.result.Records = received()
		_ = t.offTheClock(func() error { last.stop(); return nil })
	}()
	for pass := int64(2); t.spec.Assignment != Group && t.windowLeft() > 0; pass++ {
		if err := t.offTheClock(func() error { last.stop(); return t.evict() }); err != nil {
			return err
		}
		last = t.startConsumers(t.spec.Subscriptions)
		ctx, cancel := context.WithTimeout(t.ctx, t.windowLeft())
		err := t.awaitReaders(ctx, last.views(), ends, t.spec.Drain)
		isOver := ctx.Err() != nil
		cancel()
		if err == nil && received() != pass*perPass {
			err = fmt.Errorf("pass %d over the log found %d records, and the first %d", pass, received()-(pass-1)*perPass, perPass)
		} else if isOver {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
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
	if !t.spec.producesBesideCleaner() {
		t.closeProducers()
	}
	t.release()
	log, err := t.visitLog(ends, visitors)
	if err != nil {
		return nil, err
	}
	if err := t.reconcileFill(log); err != nil {
		return nil, err
	}
	return ends, t.evict()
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
	// An eviction waits for the reads, so one that is never answered must end.
	ctx, cancel := context.WithTimeout(t.ctx, t.spec.Warmup+3*t.spec.Duration+t.spec.Drain)
	var seeking sync.WaitGroup
	var turns seekTurns
	for i := range t.spec.Consumers * t.spec.Subscriptions {
		seeking.Go(func() {
			if err := t.seekRandomly(ctx, rand.New(rand.NewPCG(t.spec.Seed, uint64(i))), ends, &turns); ctx.Err() == nil {
				t.abort(err)
			}
		})
	}
	if t.sleepUntil(t.now()+t.spec.Warmup, nil) {
		t.openWindow()
		if err := t.holdSeekWindow(&turns); err != nil {
			t.abort(err)
		}
		turns.phase.Store(uint32(early))
		t.closeWindow()
	}
	cancel()
	seeking.Wait()
	if t.result.Records = t.end.totals.received - t.start.totals.received; t.result.Records == 0 {
		return fmt.Errorf("no fetch was answered within %s", t.spec.Duration)
	}
	return nil
}

// seekPass is how long random reads may warm a cache that is meant to be cold.
const seekPass = 100 * time.Millisecond

// seekTurns steers the consumers of a seek.
type seekTurns struct {
	phase   atomic.Uint32
	reading sync.RWMutex // each read holds it, so that an eviction can wait for them and keep them out
}

func (t *trial) holdSeekWindow(turns *seekTurns) error {
	for t.windowLeft() > 0 && t.ctx.Err() == nil {
		pass := t.windowLeft()
		if t.hooks.Evict != nil {
			turns.reading.Lock()
			err := t.offTheClock(t.evict)
			turns.reading.Unlock()
			if err != nil {
				return err
			}
			pass = min(pass, seekPass)
		}
		turns.phase.Store(uint32(measured))
		await.Time(t.ctx, pass)
	}
	return nil
}

func (t *trial) seekRandomly(ctx context.Context, random *rand.Rand, ends []int64, turns *seekTurns) error {
	fetchers := make([]*fetcher, len(t.partitions))
	before := make([]int64, len(t.partitions)+1) // the offsets of all earlier partitions
	for i, p := range t.partitions {
		fetchers[i] = t.newConsumerFetcher(p, 1)
		defer fetchers[i].close()
		before[i+1] = before[i] + ends[i]
	}
	for {
		place := random.Int64N(before[len(ends)])
		i := sort.Search(len(ends), func(i int) bool { return before[i+1] > place })
		offset := place - before[i]
		turns.reading.RLock()
		read := run{identity: identity{due: t.now(), phase: phase(turns.phase.Load())}, count: 1}
		batches, err := fetchers[i].fetch(ctx, offset)
		now := t.now()
		turns.reading.RUnlock()
		if err != nil {
			return err
		}
		if len(batches) == 0 { // sent on to the replica in the consumer's rack
			continue
		}
		batch, _, err := record.Next(batches)
		if err != nil || batch.Verify() != nil || offset < batch.BaseOffset() || offset > batch.LastOffset() {
			return fmt.Errorf("a fetch from %s at offset %d did not return the batch that holds it", t.partitions[i], offset)
		}
		t.tally.received(now, []run{read})
	}
}
