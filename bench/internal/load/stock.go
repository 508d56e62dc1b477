package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/engine/record"
)

// franz-go's own defaults for these would be most of any failover that it measured.
const (
	metadataAge  = 50 * time.Millisecond
	retryBackoff = 20 * time.Millisecond
)

const (
	fetchWait        = 500 * time.Millisecond // Java's default
	produceTimeout   = 30 * time.Second       // likewise
	maxResponseBytes = 256 << 20
	stockMinBatch    = 512
)

func (t *trial) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	common := []kgo.Opt{
		kgo.SeedBrokers(t.target.Bootstrap...),
		kgo.ClientID(clientID),
		kgo.MetadataMinAge(metadataAge),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryBackoff }),
		kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.WithLogger(retryLog{t.tally}),
	}
	return kgo.NewClient(append(append(common, options...), t.target.Options...)...)
}

// retryLog counts the errors that franz-go retries, which it tells only to its
// logger. The codes in produce replies come only at the debug level, which
// slows every request, so that is on just while acknowledgements are missing.
type retryLog struct{ tally *tally }

func (l retryLog) Level() kgo.LogLevel {
	if l.tally.flowing.Load() {
		return kgo.LogLevelInfo
	}
	return kgo.LogLevelDebug
}

func (l retryLog) Log(level kgo.LogLevel, message string, fields ...any) {
	for _, field := range fields {
		var err error
		if text, ok := field.(string); ok && message == "produced" && strings.Contains(text, "retrying@") {
			err = errorNamedIn(text)
		} else if level <= kgo.LogLevelInfo {
			err, _ = field.(error)
		}
		if err != nil && !isShutdown(err) {
			l.tally.requestFailed(err)
			return
		}
	}
}

// errorNamedIn returns the first of Kafka's errors, by code, whose name is a word of text.
func errorNamedIn(text string) error {
	const codes = 256
	words := strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
	for code := int16(1); code < codes; code++ {
		if err := kerr.TypedErrorForCode(code); slices.Contains(words, err.Message) {
			return err
		}
	}
	return nil
}

func isShutdown(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)
}

func stockProducerOptions(s Spec) []kgo.Opt {
	acks := map[Acks]kgo.Acks{AcksNone: kgo.NoAck(), AcksLeader: kgo.LeaderAck(), AcksAll: kgo.AllISRAcks()}
	codecs := map[record.Codec]kgo.CompressionCodec{
		record.None: kgo.NoCompression(), record.Gzip: kgo.GzipCompression(), record.Snappy: kgo.SnappyCompression(),
		record.LZ4: kgo.Lz4Compression(), record.Zstd: kgo.ZstdCompression(),
	}
	// Java sends a record larger than batch.size alone, where franz-go would refuse it.
	const lengthField = 4
	oneRecord := lengthField + record.HeaderSize + recordOverhead + s.Keys.width() + s.RecordSize
	options := []kgo.Opt{
		kgo.RequiredAcks(acks[s.Acks]),
		kgo.ProducerBatchCompression(codecs[s.Compression]),
		kgo.ProducerBatchMaxBytes(int32(max(s.BatchSize, oneRecord, stockMinBatch))),
		kgo.ProducerLinger(s.Linger),
		kgo.ProduceRequestTimeout(produceTimeout),
		kgo.MaxBufferedRecords(math.MaxInt32), // the producer bounds the buffer
	}
	if s.Idempotent {
		return options
	}
	return append(options, kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(s.MaxInFlight))
}

// stockSender produces with franz-go.
type stockSender struct {
	producer *producer
	client   *kgo.Client
	filler   filler
	records  sync.Pool
	promise  func(*kgo.Record, error) // s.done, bound once
}

func newStockSender(p *producer) (*stockSender, error) {
	spec := p.trial.spec
	s := &stockSender{producer: p, filler: p.trial.filler}
	s.promise = s.done
	s.records.New = func() any {
		r := &kgo.Record{Topic: p.topic.name, Value: make([]byte, spec.RecordSize)}
		if spec.Keys.Count > 0 {
			r.Key = make([]byte, keyWidth)
		}
		return r
	}
	var err error
	s.client, err = p.trial.newClient(append(stockProducerOptions(spec), kgo.WithHooks(s))...)
	return s, err
}

// connect sends markers, because only producing makes franz-go open its connections.
func (s *stockSender) connect(ctx context.Context) error {
	return sendMarkers(ctx, s.client, s.producer.topic.partitions, readyMarker())
}

func (s *stockSender) enqueue(to *partition, r run) {
	out := s.records.Get().(*kgo.Record)
	out.Partition, out.Timestamp = to.index, s.producer.trial.origin.Add(r.due)
	putKey(out.Key, r.key)
	r.put(out.Value)
	s.filler.fill(out.Value)
	s.client.Produce(context.Background(), out, s.promise)
}

func (s *stockSender) done(r *kgo.Record, err error) {
	if isShutdown(err) {
		return
	}
	p := s.producer
	p.settle(p.topic.partitions[r.Partition], p.trial.now(), []run{{identity: identityOf(r.Value), count: 1}}, err)
	if err == nil { // a failed record may still be part of a request that is being written
		s.records.Put(r)
	}
}

// OnProduceBatchWritten is a hook of franz-go.
func (s *stockSender) OnProduceBatchWritten(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.ProduceBatchMetrics) {
	s.producer.trial.tally.compressed(m.UncompressedBytes, m.CompressedBytes)
}

func (s *stockSender) flush() {}

func (s *stockSender) close() { s.client.Close() }

// consumeStock reads the views' partitions, all of one topic, with one franz-go client until ctx ends.
func (t *trial) consumeStock(ctx context.Context, views []*view) {
	offsets, byIndex := map[int32]kgo.Offset{}, map[int32]*view{}
	for _, v := range views {
		offsets[v.partition.index], byIndex[v.partition.index] = kgo.NewOffset().At(0), v
	}
	client, err := t.newConsumer(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{views[0].partition.topic: offsets}))
	if err != nil {
		t.abort(err)
		return
	}
	defer client.Close()
	for ctx.Err() == nil {
		t.pollOnce(ctx, client, func(p kgo.FetchTopicPartition, now time.Duration) { byIndex[p.Partition].addFetched(p.Records, now) })
		t.holdBack(ctx, views...)
	}
}

func (t *trial) newConsumer(options ...kgo.Opt) (*kgo.Client, error) {
	return t.newClient(append(options,
		kgo.FetchMaxWait(fetchWait),
		kgo.FetchMaxPartitionBytes(int32(t.spec.FetchBytes)),
		kgo.Rack(t.spec.announcedRack()),
		kgo.WithHooks(replyCounter{t}),
		kgo.KeepControlRecords(), // they take up offsets
	)...)
}

// pollOnce hands feed each partition that brought records, with the time of their arrival.
func (t *trial) pollOnce(ctx context.Context, client *kgo.Client, feed func(kgo.FetchTopicPartition, time.Duration)) {
	fetches := client.PollFetches(ctx)
	now := t.now()
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if p.Err != nil && ctx.Err() == nil {
			t.tally.requestFailed(fmt.Errorf("fetching from %s-%d: %w", p.Topic, p.Partition, p.Err))
		}
		if len(p.Records) > 0 {
			feed(p, now)
		}
	})
}

func (v *view) addFetched(records []*kgo.Record, now time.Duration) {
	for _, r := range records {
		if r.Attrs.IsControl() {
			v.skip(r.Offset, r.Offset+1)
		} else {
			v.add(r.Offset, r.Key, r.Value)
		}
	}
	v.publish(now)
}
