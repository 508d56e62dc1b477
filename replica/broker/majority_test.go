package broker_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAStockClientSeesOnlyItsRecordsThroughAMajorityFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "replication.commit=majority")
	c.createTopic("t", []int32{2, 3, 1}, "min.insync.replicas=3")
	client, ctx := c.client(kgo.DefaultProduceTopic("t"), kgo.ConsumeTopics("t")), patiently(t)
	produce := func(value string, wantOffset int64) {
		t.Helper()
		if r, err := client.ProduceSync(ctx, kgo.StringRecord(value)).First(); err != nil || r.Offset != wantOffset {
			t.Fatalf("%s got offset %d, not %d; error %v", value, r.Offset, wantOffset, err)
		}
	}
	produce("before", 0)
	c.halt(2)
	produce("after", 2) // The new leader's marker comes between.

	var got []string
	for len(got) < 2 && ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	if !slices.Equal(got, []string{"before", "after"}) {
		t.Fatalf("consumed %q", got)
	}
}
