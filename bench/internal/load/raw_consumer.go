package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/engine/record"
)

// fetcher reads one partition over a connection of its own, opened when needed.
type fetcher struct {
	cluster   *cluster
	partition *partition
	conn      *conn
	broker    int32 // at the other end of conn
	// replied, unless nil, is told the size of each reply.
	replied  func(broker int32, bytes int)
	request  kmsg.FetchRequest
	response kmsg.FetchResponse
}

// newFetcher returns a fetcher whose replies hold at most maxBytes, or else one batch.
func (c *cluster) newFetcher(p *partition, maxBytes int) *fetcher {
	from := kmsg.NewFetchRequestTopicPartition()
	from.Partition, from.PartitionMaxBytes = p.index, int32(maxBytes)
	request := kmsg.NewFetchRequest()
	request.Version = fetchVersion
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(fetchWait.Milliseconds()), 1, int32(maxBytes)
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic, Partitions: []kmsg.FetchRequestTopicPartition{from}}}
	return &fetcher{cluster: c, partition: p, request: request}
}

// newConsumerFetcher is a fetcher in the consumers' rack.
func (t *trial) newConsumerFetcher(p *partition, maxBytes int) *fetcher {
	f := t.cluster.newFetcher(p, maxBytes)
	f.request.Rack, f.replied = t.spec.announcedRack(), t.countReply
	return f
}

// fetch returns the batches from offset, which are valid until the next call.
// Every call must pass the same ctx.
func (f *fetcher) fetch(ctx context.Context, offset int64) ([]byte, error) {
	batches, err := f.try(ctx, offset)
	if err != nil {
		f.close()
		return nil, fmt.Errorf("fetching from %s at offset %d: %w", f.partition, offset, err)
	}
	return batches, nil
}

func (f *fetcher) try(ctx context.Context, offset int64) ([]byte, error) {
	if f.conn == nil {
		if err := f.connect(ctx, f.partition.leader.Load()); err != nil {
			return nil, err
		}
	}
	f.request.Topics[0].Partitions[0].FetchOffset = offset
	f.response.Version = fetchVersion
	if err := f.conn.call(&f.request, &f.response); err != nil {
		return nil, err
	}
	if f.replied != nil {
		f.replied(f.broker, len(f.conn.frame))
	}
	if err := kerr.ErrorForCode(f.response.ErrorCode); err != nil {
		return nil, err
	}
	if len(f.response.Topics) != 1 || len(f.response.Topics[0].Partitions) != 1 {
		return nil, errMalformed
	}
	reply := &f.response.Topics[0].Partitions[0]
	if reply.ErrorCode == 0 && reply.PreferredReadReplica >= 0 {
		return nil, f.connect(ctx, reply.PreferredReadReplica)
	}
	return reply.RecordBatches, kerr.ErrorForCode(reply.ErrorCode)
}

func (f *fetcher) connect(ctx context.Context, broker int32) (err error) {
	f.close()
	f.broker = broker
	f.conn, err = f.cluster.dialBroker(ctx, broker)
	return err
}

func (f *fetcher) close() {
	if f.conn != nil {
		f.conn.close()
		f.conn = nil
	}
}

// consumeRaw reads a view's partition until ctx ends.
func (t *trial) consumeRaw(ctx context.Context, v *view, f *fetcher) {
	defer f.close()
	for ctx.Err() == nil {
		batches, err := f.fetch(ctx, v.next)
		if err == nil {
			now := t.now()
			if err := v.addBatches(batches); err != nil {
				t.abort(fmt.Errorf("%s is damaged at offset %d: %w", v.partition, v.next, err))
				return
			}
			v.publish(now)
			t.holdBack(ctx, v)
		} else if ctx.Err() == nil {
			t.tally.requestFailed(err)
			await.Time(ctx, retryBackoff)
			t.cluster.refresh(ctx)
			if errors.Is(err, kerr.OffsetOutOfRange) {
				t.reposition(ctx, v)
			}
		}
	}
}

// reposition moves a reader that retention or truncation has left outside the log.
func (t *trial) reposition(ctx context.Context, v *view) {
	only := []*partition{v.partition}
	starts, startErr := t.cluster.offsets(ctx, only, logStart)
	ends, endErr := t.cluster.offsets(ctx, only, highWatermark)
	if startErr == nil && endErr == nil {
		next := min(max(v.next, starts[0]), ends[0])
		v.skip(next, next)
		v.publish(t.now())
	}
}

// addBatches checks the whole batches of a fetch, and adds their records from the view's position on.
func (v *view) addBatches(batches []byte) error {
	for len(batches) > 0 {
		batch, rest, err := record.Next(batches)
		if errors.Is(err, record.ErrPartial) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := v.addBatch(batch); err != nil {
			return err
		}
		batches = rest
	}
	return nil
}

func (v *view) addBatch(batch record.Batch) error {
	if err := batch.Verify(); err != nil {
		return err
	}
	end := batch.LastOffset() + 1
	if end <= v.next {
		return nil
	}
	if batch.IsControl() {
		v.skip(batch.BaseOffset(), end)
		return nil
	}
	for r, err := range batch.Records(maxResponseBytes) {
		if err != nil {
			return err
		}
		if r.Offset >= v.next {
			v.add(r.Offset, r.Key, r.Value)
		}
	}
	v.skip(end, end) // compaction may have removed the batch's last records
	return nil
}
