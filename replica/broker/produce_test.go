package broker_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

const acksAll = -1

func TestFranzGoReadsBackWhatItWroteUnderEveryCodec(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"socket.sendfile=true", "socket.sendfile=false", "request.pipelining=false"} {
		c := startCluster(t, 3, setting)
		c.createTopic("t", []int32{2, 3, 1}, "min.insync.replicas=3", "internal.segment.bytes=200000")
		var want []string
		for _, codec := range []kgo.CompressionCodec{
			kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
		} {
			var records []*kgo.Record
			for range 500 {
				want = append(want, strings.Repeat(fmt.Sprint(len(want), " "), 100))
				records = append(records, &kgo.Record{Topic: "t", Value: []byte(want[len(want)-1])})
			}
			producer := c.client(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(30000))
			if err := producer.ProduceSync(patiently(t), records...).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for consumer, ctx := c.client(kgo.ConsumeTopics("t")), patiently(t); len(got) < len(want); {
			fetches := consumer.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				t.Fatal(err)
			}
			fetches.EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the records read differ from those written", setting)
		}
	}
}

func TestPipelinedRequestsAreAppendedAndAnsweredInOrder(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.createTopic("t", []int32{1, 2, 3})
	conn := c.dial(1)
	var requests []kmsg.Request
	var values []string
	for i := range 600 {
		values = append(values, fmt.Sprint(i))
		req := produceRequest("t", []int16{0, 1, acksAll}[i%3], batchOf(values[i]))
		req.Version = int16(3 + i%7)
		requests = append(requests, req)
	}
	barrier := fetchRequest("t", 0)
	conn.send(append(requests, barrier)...)
	for i, req := range requests {
		if i%3 == 0 {
			continue
		}
		if answer := produced(conn.receive(req)); answer.ErrorCode != 0 || answer.BaseOffset != int64(i) {
			t.Fatalf("request %d: %+v", i, answer)
		}
	}
	if got := valuesIn(t, fetched(conn.receive(barrier)).RecordBatches); !slices.Equal(got, values) {
		t.Fatalf("a fetch after the writes saw %d of %d records", len(got), len(values))
	}
}

func TestARefusedWriteHasKafkasCodeAndOffsetMinusOneAndStoresNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	c.createTopic("t", []int32{1}, "max.message.bytes=1000")
	c.createTopic("elsewhere", []int32{2, 1})
	c.createTopic("compacted", []int32{1}, "cleanup.policy=compact")
	conn := c.dial(1)

	corrupt := batchOf("x")
	corrupt[len(corrupt)-2] ^= 1
	oldZstd := produceRequest("t", 1, build(record.Builder{Codec: record.Zstd}, "x"))
	oldZstd.Version = 6
	transactional := produceRequest("t", acksAll, batchOf("x"))
	transactional.TransactionID = new("tx")
	outOfOrder := build(record.Builder{Producer: &record.Producer{ID: 7, BaseSequence: 3}}, "x")

	for _, refused := range []struct {
		req  *kmsg.ProduceRequest
		want error
	}{
		{produceRequest("t", 1, corrupt), kerr.CorruptMessage},
		{produceRequest("t", 1, nil), kerr.InvalidRecord},
		{produceRequest("t", 1, append(batchOf("x"), batchOf("y")...)), kerr.InvalidRecord},
		{produceRequest("t", 1, batchOf(strings.Repeat("x", 1000))), kerr.MessageTooLarge},
		{produceRequest("t", 1, record.Single(time.Now().Add(2*time.Hour).UnixMilli(), nil, nil)), kerr.InvalidTimestamp},
		{produceRequest("t", 2, batchOf("x")), kerr.InvalidRequiredAcks},
		{produceRequest("t", acksAll, outOfOrder), kerr.OutOfOrderSequenceNumber},
		{produceRequest("missing", 1, batchOf("x")), kerr.UnknownTopicOrPartition},
		{produceRequest("elsewhere", 1, batchOf("x")), kerr.NotLeaderForPartition},
		{produceRequest("compacted", 1, batchOf("no key")), kerr.InvalidRecord},
		{oldZstd, kerr.UnsupportedCompressionType},
		{transactional, kerr.UnsupportedVersion},
	} {
		answer := produced(conn.request(refused.req))
		if wantCode(t, answer.ErrorCode, refused.want); answer.BaseOffset != -1 {
			t.Errorf("%v came with offset %d", refused.want, answer.BaseOffset)
		}
	}
	if offset := conn.produce("t", 1, "first"); offset != 0 {
		t.Fatalf("the first good record has offset %d", offset)
	}
}

func TestRecompressionCannotGrowARequestPastItsLimit(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "socket.request.max.bytes=100000")
	c.createTopic("t", []int32{1}, "compression.type=uncompressed")
	req := produceRequest("t", 1, build(record.Builder{Codec: record.Zstd}, strings.Repeat("x", 60_000)))
	req.Topics = slices.Repeat(req.Topics, 2)
	answers := c.dial(1).request(req).(*kmsg.ProduceResponse).Topics
	wantCode(t, answers[0].Partitions[0].ErrorCode, nil)
	wantCode(t, answers[1].Partitions[0].ErrorCode, kerr.MessageTooLarge)
}

func TestAFailedWriteWithAcksZeroClosesTheConnection(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	outOfOrder := build(record.Builder{Producer: &record.Producer{ID: 7, BaseSequence: 3}}, "x")
	for _, req := range []kmsg.Request{produceRequest("missing", 0, batchOf("x")), produceRequest("t", 0, outOfOrder)} {
		conn := c.dial(1)
		conn.send(req)
		conn.wantClosed()
	}
}

func TestBelowMinInsyncReplicasOnlyAcksAllIsRefusedAndNothingNewIsReadable(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "min.insync.replicas=2")
	c.createTopic("strict", []int32{1, 2})
	c.createTopic("lenient", []int32{1, 2}, "min.insync.replicas=1")
	conn := c.dial(1)
	conn.produce("strict", acksAll, "committed")
	c.stop(2)
	c.awaitPartition("strict", 1, 1)

	conn.produce("lenient", acksAll, "alone")
	wantCode(t, produced(conn.request(produceRequest("strict", acksAll, batchOf("refused")))).ErrorCode, kerr.NotEnoughReplicas)
	conn.produce("strict", 1, "hidden")
	conn.wantValues("strict", "committed")

	c.start(2)
	conn.awaitValues("strict", "committed", "hidden")
}

func TestAWriteThatAFollowerNeverFetchesTimesOutAndStaysHidden(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "broker.fence.on.disconnect=false", "broker.session.timeout.ms=600000", "replica.lag.time.max.ms=600000")
	c.createTopic("t", []int32{1, 2})
	conn := c.dial(1)
	c.halt(2)
	impatient := produceRequest("t", acksAll, batchOf("late"))
	impatient.TimeoutMillis = 1
	wantCode(t, produced(conn.request(impatient)).ErrorCode, kerr.RequestTimedOut)
	conn.wantValues("t")
}

func TestTheConfirmationOfAShrinkCompletesAWaitingWrite(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "broker.fence.on.disconnect=false", "broker.session.timeout.ms=600000", "replica.lag.time.max.ms=1000")
	c.createTopic("t", []int32{1, 2})
	c.halt(2)
	c.dial(1).produce("t", acksAll, "waited")
	c.awaitPartition("t", 1, 1)
}

func TestARetryGetsItsOriginalOffsetFromTheNextLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.createTopic("t", []int32{2, 3})
	old := c.dial(2)
	id := old.request(&kmsg.InitProducerIDRequest{Version: 4, ProducerID: -1, ProducerEpoch: -1}).(*kmsg.InitProducerIDResponse)
	wantCode(t, id.ErrorCode, nil)
	old.produce("t", acksAll, "before")
	req := produceRequest("t", acksAll, build(record.Builder{Producer: &record.Producer{ID: id.ProducerID}}, "once"))
	wantCode(t, produced(old.request(req)).ErrorCode, nil)

	c.halt(2)
	c.awaitPartition("t", 3, 3)
	next := c.dial(3)
	if answer := produced(next.request(req)); answer.ErrorCode != 0 || answer.BaseOffset != 1 {
		t.Fatalf("the retry got %+v", answer)
	}
	next.wantValues("t", "before", "once")
}

func TestATopicsCodecAndAppendTimeReplaceTheProducers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1}, "compression.type=lz4", "message.timestamp.type=LogAppendTime")
	conn, before := c.dial(1), time.Now().UnixMilli()
	answer := produced(conn.request(produceRequest("t", 1, record.Single(5, nil, []byte("v")))))
	stored := record.Batch(fetched(conn.request(fetchRequest("t", 0))).RecordBatches)
	if stored.Codec() != record.LZ4 || stored.MaxTimestamp() < before || stored.MaxTimestamp() != answer.LogAppendTime {
		t.Fatalf("stored under %v at %d, and answered %d", stored.Codec(), stored.MaxTimestamp(), answer.LogAppendTime)
	}
	conn.wantValues("t", "v")
}

func TestBadBytesCloseTheirConnectionAndStoreNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	bystander := c.dial(1)

	twoPartitions := produceRequest("t", 1, batchOf("whole"))
	twoPartitions.Topics = append(twoPartitions.Topics, twoPartitions.Topics[0])
	cutShort := encode(twoPartitions, 1)
	cutShort = cutShort[:len(cutShort)-10]
	binary.BigEndian.PutUint32(cutShort, uint32(len(cutShort)-4))
	tooOld := produceRequest("t", 1, batchOf("v2"))
	tooOld.Version = 2
	tooLarge := &kmsg.MetadataRequest{Version: 1, Topics: slices.Repeat([]kmsg.MetadataRequestTopic{{Topic: new(strings.Repeat("x", 3000))}}, 1000)}

	for _, stream := range [][]byte{
		cutShort, encode(tooOld, 1), encode(tooLarge, 1), encode(kmsg.NewPtrAddPartitionsToTxnRequest(), 1),
		{0, 0, 0, 0}, {0x7f, 0xff, 0xff, 0xff}, []byte("GET / HTTP/1.1\r\n\r\n"),
		append([]byte{0, 0, 0, 20}, bytes.Repeat([]byte{0xff}, 20)...),
	} {
		conn := c.dial(1)
		conn.write(stream)
		conn.wantClosed()
	}
	halfSent := encode(produceRequest("t", 1, batchOf("half")), 1)
	c.dial(1).write(halfSent[:len(halfSent)-1])

	bystander.produce("t", 1, "good")
	bystander.wantValues("t", "good")
}

// BenchmarkProduceAndFetch shows that allocations do not grow with the records.
func BenchmarkProduceAndFetch(b *testing.B) {
	c := startCluster(b, 1)
	for _, records := range []int{1, 16, 256} {
		topic := fmt.Sprint("t", records)
		c.createTopic(topic, []int32{1})
		batch := batchOf(slices.Repeat([]string{strings.Repeat("x", 1024)}, records)...)
		c.dial(1).request(produceRequest(topic, 1, batch))
		for _, req := range []kmsg.Request{fetchRequest(topic, 0), produceRequest(topic, 1, batch)} {
			b.Run(fmt.Sprintf("request=%s/records=%d", kmsg.NameForKey(req.Key()), records), func(b *testing.B) {
				c.dial(1).repeat(b, req, len(batch))
			})
		}
	}
}
