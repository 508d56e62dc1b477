//go:build interop

package interop

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

func TestFranzWritesAndReadsEveryCodec(t *testing.T) {
	t.Parallel()
	for _, codec := range codecs {
		t.Run(codec.String(), func(t *testing.T) {
			b, values := trio.at(t), numbered("v", 500)
			topic := b.createTopic("franz-"+codec.String(), 3)
			var records []*kgo.Record
			for _, value := range values {
				records = append(records, &kgo.Record{Topic: topic, Key: []byte(value[:6]), Value: []byte(value)})
			}
			testkit.Must(t, b.client(kgo.ProducerBatchCompression(franzCodecs[codec])).ProduceSync(testkit.Bounded(t, patience), records...).FirstErr())
			read := b.read(topic, len(values))
			wantEqual(t, "values", sorted(valuesOf(read)), values)
			wantCodec(t, read, codec)
		})
	}
}

func TestFranzGroupSharesPartitionsAndResumes(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	topic := b.createTopic("franz-group", 4)
	var assigned [2]atomic.Int32
	member := func(i int) *kgo.Client {
		count := func(sign int32) func(context.Context, *kgo.Client, map[string][]int32) {
			return func(_ context.Context, _ *kgo.Client, moved map[string][]int32) {
				assigned[i].Add(sign * int32(len(moved[topic])))
			}
		}
		return b.client(kgo.ConsumerGroup("franz"), kgo.ConsumeTopics(topic), kgo.OnPartitionsAssigned(count(1)), kgo.OnPartitionsRevoked(count(-1)))
	}
	stayer, leaver := member(0), member(1)
	await(t, "each member has two partitions", func() bool { return assigned[0].Load() == 2 && assigned[1].Load() == 2 })

	before := numbered("before", 100)
	b.write(topic, 4, before)
	wantEqual(t, "values", sorted(valuesOf(append(poll(t, stayer, 50), poll(t, leaver, 50)...))), before)
	testkit.Must(t, stayer.CommitUncommittedOffsets(testkit.Bounded(t, patience)))
	testkit.Must(t, leaver.CommitUncommittedOffsets(testkit.Bounded(t, patience)))
	leaver.Close()

	after := numbered("after", 100)
	b.write(topic, 4, after)
	wantEqual(t, "values after one member left", sorted(valuesOf(poll(t, stayer, 100))), after)
}

// sourceHook notes the broker that records last came from.
type sourceHook struct{ atomic.Int32 }

func (h *sourceHook) OnFetchBatchRead(from kgo.BrokerMetadata, _ string, _ int32, _ kgo.FetchBatchMetrics) {
	h.Store(from.NodeID)
}

func TestFranzReadsFromTheReplicaInItsRack(t *testing.T) {
	t.Parallel()
	b, values := trio.at(t), numbered("v", 50)
	topic := b.createTopic("franz-rack", 1)
	b.write(topic, 1, values)
	for rack, want := range map[string]int32{"rack-1": 1, "rack-2": 2, "rack-3": 3, "elsewhere": b.partition(topic).Leader} {
		source := new(sourceHook)
		read := poll(t, b.client(kgo.ConsumeTopics(topic), kgo.Rack(rack), kgo.WithHooks(source)), len(values))
		wantEqual(t, "values", valuesOf(read), values)
		wantEqual(t, fmt.Sprintf("the broker that served %s", rack), source.Load(), want)
	}
}

func TestFranzDescribesLogDirs(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	topic := b.createTopic("franz-disks", 1)
	b.write(topic, 1, numbered("v", 50))
	disks, err := b.admin().DescribeAllLogDirs(testkit.Bounded(t, patience), nil)
	testkit.Must(t, err)
	var sizes []int64
	for _, broker := range disks {
		replica, _ := broker.LookupPartition(topic, 0)
		sizes = append(sizes, replica.Size)
	}
	if len(sizes) != 3 || sizes[0] == 0 || len(slices.Compact(slices.Clone(sizes))) != 1 {
		t.Errorf("the replicas' sizes are %v, and should be three, equal and above 0", sizes)
	}
}
