package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/verify"
	"github.com/highwater-log/highwater/engine/record"
)

const (
	// A record stamped rollAhead in the future ends a segment that may span only
	// compactSegmentAge. Brokers accept up to an hour.
	compactSegmentAge = 30 * time.Minute
	rollAhead         = 45 * time.Minute

	tombstoneRetention = 24 * time.Hour
	passPollInterval   = 5 * time.Millisecond
	// A pass gets cleanerPatience, which covers Kafka's 15 s of back-off, and the time to go at slowestCleaner.
	cleanerPatience = time.Minute
	slowestCleaner  = 1e6 // bytes a second
)

// compact times the cleaner's work on a filled log, which it lays out as
//
//	ready | tombstone "start" | the load ... | "end" | tombstone "end" || "roll"
//
// A cleaner stamps the tombstones that it keeps with the time at which its pass
// began plus delete.retention.ms, so the first one tells when the work started,
// however long the cleaner slept before. The work is over when "end" has gone.
func (t *trial) compact() error {
	if err := t.mark(kgo.Record{Key: []byte("start")}); err != nil {
		return err
	}
	checks := map[string]*verify.Compaction{}
	for _, topic := range t.topics {
		checks[topic.name] = verify.NewCompaction(t.spec.Keys.Count)
	}
	seed := maphash.MakeSeed()
	ends, err := t.fillAndVerify(t.keyVisitors(checks, seed, (*verify.Compaction).Before))
	if err != nil {
		return err
	}
	if err := t.mark(
		kgo.Record{Key: []byte("end"), Value: markerValue()},
		kgo.Record{Key: []byte("end")},
		kgo.Record{Key: []byte("roll"), Value: markerValue(), Timestamp: time.Now().Add(rollAhead)},
	); err != nil {
		return err
	}
	t.result.Records = t.result.Counts.Stored
	if err := t.timeCleaner(ends); err != nil {
		return err
	}
	if ends, err = t.awaitCommitted(); err != nil {
		return err
	}
	log, err := t.visitLog(ends, t.keyVisitors(checks, seed, (*verify.Compaction).After))
	t.closeProducers()
	if err != nil {
		return err
	}
	for _, topic := range t.topics {
		for _, p := range topic.partitions {
			t.result.Counts.Add(t.reconcileLanes(topic, log[p.ordinal], measured))
		}
	}
	for _, topic := range t.topics {
		if missing, stale := checks[topic.name].Result(); missing > 0 || stale > 0 {
			t.result.Counts.Lost += missing
			return fmt.Errorf("after compaction %s lacks the last value of %d keys, and holds %d other records", topic.name, missing, stale)
		}
	}
	return nil
}

// mark writes markers to every partition, each in a batch of its own.
func (t *trial) mark(markers ...kgo.Record) error {
	ctx, cancel := context.WithTimeout(t.ctx, t.spec.Drain)
	defer cancel()
	for _, marker := range markers {
		if err := sendMarkers(ctx, t.cluster.client, t.partitions, marker); err != nil {
			return err
		}
	}
	return nil
}

// keyVisitors tells each topic's check about its records, known by offset and value.
func (t *trial) keyVisitors(checks map[string]*verify.Compaction, seed maphash.Seed, note func(*verify.Compaction, int64, uint64)) map[string]visitor {
	visitors := map[string]visitor{}
	for name, check := range checks {
		var mu sync.Mutex
		visitors[name] = func(offset int64, key, value []byte) {
			if identityOf(value).phase == measured { // written beside the cleaner
				return
			}
			number, err := strconv.ParseInt(string(key), 10, 64)
			if err != nil || number < 0 || number >= t.spec.Keys.Count {
				t.abort(fmt.Errorf("%s holds the key %.20q, which was never sent", name, key))
				return
			}
			fingerprint := (maphash.Bytes(seed, value)+uint64(offset))<<1 | 1
			mu.Lock()
			defer mu.Unlock()
			note(check, number, fingerprint)
		}
	}
	return visitors
}

// pass is when a broker worked on one partition, on the trial's clock.
type pass struct {
	broker     int32
	start, end time.Duration
}

// timeCleaner switches the topics to compaction, and waits until the record at each of ends has gone.
func (t *trial) timeCleaner(ends []int64) error {
	patience := cleanerPatience + time.Duration(float64(t.spec.FillBytes())/slowestCleaner*float64(time.Second))
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	passes := make([]pass, len(t.partitions))
	t.openWindow()
	stopProducing := t.produceBesideCleaner(patience)
	err := t.switchToCompact(ctx)
	if err == nil {
		err = await.Each(t.partitions, func(p *partition) (err error) {
			passes[p.ordinal], err = t.watchPass(ctx, p, ends[p.ordinal])
			return err
		})
	}
	stopProducing(t.closeWindow)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the log was not compacted within %s", patience.Round(time.Second))
	} else if err != nil {
		return err
	}
	working := workingTime(passes)
	if t.result.Window-working > time.Second {
		t.warn("the brokers' CPU time includes the cleaner's sleep; a low log.cleaner.backoff.ms keeps that short")
	}
	if !t.cluster.isLocal() {
		t.warn("the start of compaction is read from the broker's clock, which must agree with this machine's")
	}
	t.result.Window = working
	return nil
}

// produceBesideCleaner offers records at the spec's rate, if it has one. Stop ends
// the offer, calls ended, and then waits for the records that are outstanding.
func (t *trial) produceBesideCleaner(longest time.Duration) (stop func(ended func())) {
	if !t.spec.producesBesideCleaner() {
		return func(ended func()) { ended() }
	}
	ctx, giveUp := context.WithCancel(t.ctx)
	stopObserving := t.observe()
	o := t.pace(ctx, 0, longest)
	return func(ended func()) {
		defer giveUp()
		defer stopObserving()
		o.stop()
		ended()
		defer time.AfterFunc(t.spec.Drain, giveUp).Stop()
		defer context.AfterFunc(ctx, t.closeProducers)() // frees a feeder that is stuck in a write
		t.drain(ctx, o)
		t.countUnsent(o)
	}
}

func (t *trial) switchToCompact(ctx context.Context) error {
	responses, err := kadm.NewClient(t.cluster.client).AlterTopicConfigs(ctx, []kadm.AlterConfig{
		{Name: "cleanup.policy", Value: new("compact")},
		{Name: "delete.retention.ms", Value: new(fmt.Sprint(tombstoneRetention.Milliseconds()))},
	}, t.target.Topics...)
	for _, r := range responses {
		if r.Err != nil {
			err = fmt.Errorf("%w %s", r.Err, r.ErrMessage)
		}
	}
	if err != nil {
		return fmt.Errorf("setting cleanup.policy=compact: %w", err)
	}
	return nil
}

func (t *trial) watchPass(ctx context.Context, p *partition, endMarker int64) (pass, error) {
	f := t.cluster.newFetcher(p, 1)
	defer f.close()
	for {
		batch, err := f.batchAt(ctx, endMarker)
		if err != nil {
			return pass{}, err
		}
		if batch.BaseOffset() > endMarker || batch.Count() == 0 {
			break
		}
		await.Time(ctx, passPollInterval)
	}
	end := t.now()
	// Only ready markers come before the first tombstone.
	for offset := int64(0); offset < p.markers.Load(); {
		batch, err := f.batchAt(ctx, offset)
		if err != nil {
			return pass{}, err
		}
		if horizon, ok := batch.DeleteHorizon(); ok {
			start := time.UnixMilli(horizon).Add(-tombstoneRetention).Sub(t.origin)
			if start > end {
				return pass{}, errors.New("the broker's clock is ahead of this machine's, so compaction cannot be timed")
			}
			return pass{broker: p.leader.Load(), start: max(start, t.start.at), end: end}, nil
		}
		offset = batch.LastOffset() + 1
	}
	return pass{}, fmt.Errorf("the cleaner put no delete horizon on the tombstone in %s, so its start is unknown", p)
}

// batchAt returns the first batch at or after offset, which must exist.
func (f *fetcher) batchAt(ctx context.Context, offset int64) (record.Batch, error) {
	batches, err := f.fetch(ctx, offset)
	if err != nil {
		return nil, err
	}
	batch, _, err := record.Next(batches)
	if err != nil {
		return nil, fmt.Errorf("%s at offset %d: %w", f.partition, offset, err)
	}
	return batch, nil
}

// workingTime is how long each broker had a pass under way, summed. Brokers wake
// at unrelated moments, so whether their passes overlap is chance and must not count.
func workingTime(passes []pass) (total time.Duration) {
	passes = slices.SortedFunc(slices.Values(passes), func(a, b pass) int { return cmp.Compare(a.start, b.start) })
	counted := map[int32]time.Duration{}
	for _, p := range passes {
		if from := max(p.start, counted[p.broker]); p.end > from {
			total, counted[p.broker] = total+p.end-from, p.end
		}
	}
	return total
}
