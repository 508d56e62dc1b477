package load

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/highwater-log/highwater/bench/internal/verify"
)

// visitor is shown every record of the load, by one goroutine for each partition.
type visitor func(offset int64, key, value []byte)

// view is what one subscription has read of one partition. It does not depend
// on how partitions are assigned: any one consumer at a time may feed it.
type view struct {
	partition *partition
	tally     *tally  // nil if the reading is not timed
	visit     visitor // may be nil

	next    int64
	traces  [][phases]verify.Trace // by producer
	runs    []run                  // added and not yet published
	removed int64                  // offsets passed over, which retention or compaction had emptied
	foreign int64                  // records that this trial did not write

	position atomic.Int64 // next, for other goroutines
	goal     atomic.Int64 // an offset, or 0
	reached  atomic.Int64 // when position came to goal, on the trial's clock
}

// add takes the next record of the log.
func (v *view) add(offset int64, key, value []byte) {
	v.skip(offset, offset+1)
	if value == nil { // a marker's tombstone
		return
	}
	if len(value) < identitySize {
		v.foreign++
		return
	}
	id := identityOf(value)
	if int(id.producer) >= len(v.traces) {
		if id.producer != markerProducer {
			v.foreign++
		}
		return
	}
	if v.visit != nil {
		v.visit(offset, key, value)
	}
	if n := len(v.runs); n == 0 || !v.runs[n-1].absorb(id) {
		v.runs = append(v.runs, run{identity: id, count: 1})
	}
}

// skip moves past the offsets from first up to end, which are accounted for.
func (v *view) skip(first, end int64) {
	v.removed += max(0, first-v.next)
	v.next = end
}

// publish books the records added since the last call as having arrived at now.
func (v *view) publish(now time.Duration) {
	for _, r := range v.runs {
		v.traces[r.producer][r.phase].Observe(r.sequence, r.count)
	}
	if v.tally != nil && len(v.runs) > 0 {
		v.tally.received(now, v.runs)
	}
	v.runs = v.runs[:0]
	if goal := v.goal.Load(); goal > 0 && v.next >= goal {
		v.reached.CompareAndSwap(0, int64(now))
	}
	v.position.Store(v.next)
}

// readers is a group of running consumers.
type readers struct {
	subscriptions [][]*view // each by partition ordinal
	cancel        context.CancelFunc
	running       sync.WaitGroup
}

func (r *readers) stop() {
	r.cancel()
	r.running.Wait()
}

func (r *readers) views() []*view { return slices.Concat(r.subscriptions...) }

func (t *trial) newViews(timed *tally) []*view {
	views := make([]*view, len(t.partitions))
	for i, p := range t.partitions {
		views[i] = &view{partition: p, tally: timed, traces: make([][phases]verify.Trace, t.spec.Producers)}
	}
	return views
}

// startConsumers starts every subscription at the beginning of the log.
func (t *trial) startConsumers(subscriptions int) *readers {
	ctx, cancel := context.WithCancel(t.ctx)
	r := &readers{cancel: cancel}
	for subscription := range subscriptions {
		views := t.newViews(t.tally)
		r.subscriptions = append(r.subscriptions, views)
		if t.spec.Client == Raw {
			for _, v := range views {
				r.running.Go(func() { t.consumeRaw(ctx, v, t.newConsumerFetcher(v.partition, t.spec.FetchBytes)) })
			}
			continue
		}
		for _, topic := range t.topics {
			ofTopic := views[topic.partitions[0].ordinal:][:len(topic.partitions)]
			if t.spec.Assignment == Group {
				r.running.Go(func() { t.consumeAsGroup(ctx, fmt.Sprintf("%s-group-%d", topic.name, subscription), ofTopic) })
				continue
			}
			for _, share := range split(ofTopic, t.spec.Consumers) {
				r.running.Go(func() { t.consumeStock(ctx, share) })
			}
		}
	}
	return r
}

// split deals a topic's partitions to its consumers; any beyond the number of partitions get none.
func split(views []*view, consumers int) [][]*view {
	shares := make([][]*view, min(consumers, len(views)))
	for i, v := range views {
		shares[i%len(shares)] = append(shares[i%len(shares)], v)
	}
	return shares
}

// holdBack keeps a consumer that has proved its connections from reading a backlog before the window.
func (t *trial) holdBack(ctx context.Context, views ...*view) {
	select {
	case <-t.released:
		return
	default:
	}
	if !slices.ContainsFunc(views, func(v *view) bool { return v.position.Load() == 0 }) {
		select {
		case <-t.released:
		case <-ctx.Done():
		}
	}
}

// awaitReaders waits until each view has come to its partition's offset, for as long as they keep moving.
func (t *trial) awaitReaders(ctx context.Context, views []*view, offsets []int64, patience time.Duration) error {
	var behind *view
	if pollProgress(ctx, patience, func() (progress int64, done bool) {
		behind = nil
		for _, v := range views {
			position := v.position.Load()
			if progress += position; position < offsets[v.partition.ordinal] {
				behind = v
			}
		}
		return progress, behind == nil
	}) {
		return nil
	}
	return fmt.Errorf("fetches from %s brought nothing for %s, at offset %d of %d",
		behind.partition, patience, behind.position.Load(), offsets[behind.partition.ordinal])
}

// readLog reads every partition from its leader, up to ends, into views.
func (t *trial) readLog(views []*view, ends []int64) error {
	return t.readLogWithin(views, ends, t.spec.Drain)
}

// readLogWithin gives up when nothing has come for as long as patience.
func (t *trial) readLogWithin(views []*view, ends []int64, patience time.Duration) error {
	const fetchBytes = 1 << 20
	ctx, cancel := context.WithCancel(t.ctx)
	r := readers{cancel: cancel}
	defer r.stop()
	t.cluster.refresh(ctx)
	for _, v := range views {
		r.running.Go(func() { t.consumeRaw(ctx, v, t.cluster.newFetcher(v.partition, fetchBytes)) })
	}
	if err := t.awaitReaders(ctx, views, ends, patience); err != nil {
		return fmt.Errorf("reading the log back: %w", err)
	}
	return nil
}
