//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
	"github.com/highwater-log/highwater/engine/record"
)

var franzCodecs = map[record.Codec]kgo.CompressionCodec{
	record.None: kgo.NoCompression(), record.Gzip: kgo.GzipCompression(), record.Snappy: kgo.SnappyCompression(),
	record.LZ4: kgo.Lz4Compression(), record.Zstd: kgo.ZstdCompression(),
}

func (b bootstrap) client(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.address))...)
	testkit.Must(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

func (b bootstrap) admin() *kadm.Client { return kadm.NewClient(b.client()) }

// createTopic puts a replica of each partition on every broker.
func (b bootstrap) createTopic(name string, partitions int32, settings ...string) string {
	b.t.Helper()
	admin, values := b.admin(), map[string]*string{}
	for _, e := range entries(settings...) {
		values[e.Name] = &e.Value
	}
	brokers, err := admin.ListBrokers(testkit.Bounded(b.t, patience))
	testkit.Must(b.t, err)
	_, err = admin.CreateTopic(testkit.Bounded(b.t, patience), partitions, int16(len(brokers)), values, name)
	testkit.Must(b.t, err)
	return name
}

// write sends the values to a topic's partitions in turn.
func (b bootstrap) write(topic string, partitions int, values []string) {
	b.t.Helper()
	var records []*kgo.Record
	for i, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: []byte(value)})
	}
	testkit.Must(b.t, b.client(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(testkit.Bounded(b.t, patience), records...).FirstErr())
}

// read returns a topic's first n records.
func (b bootstrap) read(topic string, n int) []*kgo.Record {
	b.t.Helper()
	return poll(b.t, b.client(kgo.ConsumeTopics(topic)), n)
}

func poll(t testing.TB, client *kgo.Client, n int) (records []*kgo.Record) {
	t.Helper()
	for ctx := testkit.Bounded(t, patience); len(records) < n; {
		fetches := client.PollFetches(ctx)
		testkit.Must(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// partition describes a topic's first partition.
func (b bootstrap) partition(topic string) kmsg.MetadataResponseTopicPartition {
	b.t.Helper()
	c := dial(b.t, b.address)
	defer c.tcp.Close()
	resp := call[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
	return resp.Topics[0].Partitions[0]
}

// numbered makes n distinct values that compress well.
func numbered(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%s-%04d-%s", prefix, i, strings.Repeat("z", 200))
	}
	return values
}

func valuesOf(records []*kgo.Record) (values []string) {
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}

func sorted(values []string) []string { return slices.Sorted(slices.Values(values)) }

func wantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// wantCodec checks how records were stored. A client that doubts a broker sends them uncompressed, silently.
func wantCodec(t testing.TB, records []*kgo.Record, want record.Codec) {
	t.Helper()
	for _, r := range records {
		if got := record.Codec(r.Attrs.CompressionType()); got != want {
			t.Fatalf("offset %d is stored as %s, not %s", r.Offset, got, want)
		}
	}
}

// writeDated sends a record with each of the timestamps to a topic's first partition.
func (b bootstrap) writeDated(topic string, timestamps ...int64) {
	b.t.Helper()
	client := b.client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for _, ms := range timestamps {
		testkit.Must(b.t, client.ProduceSync(testkit.Bounded(b.t, patience), &kgo.Record{Topic: topic, Timestamp: time.UnixMilli(ms)}).FirstErr())
	}
}
