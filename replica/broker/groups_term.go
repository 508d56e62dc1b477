package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/internal/group"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

const (
	groupLoadChunk = 256 << 10
	groupLoadPause = 10 * time.Second // After a failure.
)

// term is one leader epoch in which this broker leads a partition of the offsets topic. It gives
// a group.Shard its clock, lock and log.
type term struct {
	broker    *broker
	partition *live.Partition
	topicID   meta.TopicID
	epoch     int32
	ctx       context.Context
	cancel    context.CancelFunc
	wake      live.Signal

	mu    sync.Mutex
	shard *group.Shard // Nil while loading.
	due   time.Time    // When run wakes by itself, or zero.
}

func (co *coordinator) beginTerm(p *live.Partition, topicID meta.TopicID, epoch int32) *term {
	b := co.broker
	t := &term{broker: b, partition: p, topicID: topicID, epoch: epoch, wake: make(live.Signal, 1)}
	t.ctx, t.cancel = context.WithCancel(b.running)
	b.tasks.Go(func() {
		p.Watch(t.wake)
		defer p.Unwatch(t.wake)
		for t.ctx.Err() == nil {
			t.serve(group.NewShard(b.cfg.Groups, t, &co.usage))
		}
	})
	return t
}

// end returns when the term has touched the log for the last time.
func (t *term) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel()
}

func (t *term) do(step func(*group.Shard, time.Time)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.ctx.Err() != nil:
		return kerr.NotCoordinator
	case t.shard == nil:
		return kerr.CoordinatorLoadInProgress
	}
	step(t.shard, time.Now())
	if due := t.shard.Due(); !due.IsZero() && (t.due.IsZero() || due.Before(t.due)) {
		t.wake.Changed()
	}
	return nil
}

// serve returns when the term ends, or some time after the log has failed to load.
func (t *term) serve(shard *group.Shard) {
	err := t.load(shard)
	for err == nil && t.ctx.Err() == nil {
		t.sleep(t.advance(shard))
	}
	t.mu.Lock()
	shard.Close(time.Now())
	t.mu.Unlock()
	if t.ctx.Err() == nil {
		t.broker.log.Error("cannot load consumer groups, and will try again", "partition", t.partition.ID(), "cause", err)
		t.sleep(time.Now().Add(groupLoadPause))
	}
}

// advance returns when it is next due.
func (t *term) advance(shard *group.Shard) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return time.Time{}
	}
	if t.shard == nil {
		t.shard = shard
		shard.Start(time.Now())
	}
	shard.Advance(t.partition.Log().HighWatermark(), time.Now())
	t.due = shard.Due()
	return t.due
}

// sleep waits for a wake-up, the end of the term, or a time that is not zero.
func (t *term) sleep(until time.Time) {
	var alarm <-chan time.Time
	if !until.IsZero() {
		alarm = time.After(time.Until(until))
	}
	select {
	case <-alarm:
	case <-t.wake:
	case <-t.ctx.Done():
	}
}

// load replays the whole log, and waits until all of it is committed. A new leader's high
// watermark trails the old one's, so acknowledged commits can lie above it.
func (t *term) load(shard *group.Shard) error {
	log := t.partition.Log()
	end := log.EndOffset()
	var buffer []byte
	for offset := log.StartOffset(); offset < end && t.ctx.Err() == nil; {
		var err error
		if buffer, err = readLog(log, offset, end, buffer); err != nil {
			return err
		}
		if len(buffer) == 0 {
			break // Compaction has removed the rest.
		}
		if offset, err = replayBatches(shard, buffer); err != nil {
			return err
		}
	}
	for log.HighWatermark() < end && t.ctx.Err() == nil {
		t.sleep(time.Time{})
	}
	return t.ctx.Err()
}

func readLog(log *engine.Log, offset, end int64, buffer []byte) ([]byte, error) {
	span, err := log.Read(offset, end, groupLoadChunk, true)
	if err != nil || span.Len() == 0 {
		return nil, err
	}
	defer span.Release()
	buffer = slices.Grow(buffer[:0], span.Len())[:span.Len()]
	_, err = span.ReadAt(buffer, 0)
	return buffer, err
}

// replayBatches returns the offset after the last whole batch. There must be one.
func replayBatches(shard *group.Shard, batches []byte) (next int64, err error) {
	for len(batches) > 0 {
		batch, rest, err := record.Next(batches)
		if errors.Is(err, record.ErrPartial) && next > 0 {
			break
		}
		if err == nil {
			err = shard.Replay(batch)
		}
		if err != nil {
			return 0, err
		}
		batches, next = rest, batch.LastOffset()+1
	}
	return next, nil
}

// Append implements group.Host. The shard learns of the commit from the high watermark, which
// keeps writes in order and outlasts their timeouts, so only a refusal is taken from the answer.
func (t *term) Append(batch record.Batch) (int64, error) {
	log, answer := t.partition.Log(), make(writeAnswer, 1)
	before := log.EndOffset()
	var out live.Outbox
	deadline := time.Now().Add(t.broker.cfg.Groups.CommitTimeout)
	t.partition.Append([]live.Write{{Batch: batch, Commit: true, Deadline: deadline, Waiter: answer}}, &out)
	out.Flush()
	if end := log.EndOffset(); end > before { // Nothing else writes to this log.
		return end, nil
	}
	return 0, fmt.Errorf("%w: append to %s: %v", kerr.CoordinatorNotAvailable, t.partition.ID(), <-answer) //nolint:errorlint // Its code is for producers.
}

// writeAnswer has room for the one answer to a write.
type writeAnswer chan error

// Answer implements live.Waiter.
func (w writeAnswer) Answer(_ int64, err error) live.Flusher {
	w <- err
	return nil
}

// MaxBatchBytes implements group.Host.
func (t *term) MaxBatchBytes() int {
	settings := t.partition.Settings()
	return int(min(int64(settings.MaxMessageBytes), settings.SegmentBytes))
}

// Topic implements group.Host.
func (t *term) Topic(name string) (id meta.TopicID, partitions int) {
	if topic := t.broker.replicas.View().Topic(name); topic != nil {
		return topic.ID, len(topic.Partitions)
	}
	return id, 0
}

// Unique implements group.Host.
func (t *term) Unique() string { return rand.Text() }
