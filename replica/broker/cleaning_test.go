package broker_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// put writes a key in a segment of its own; an empty value is a tombstone.
func (c *conn) put(topic, key, value string) {
	c.t.Helper()
	var bytes []byte
	if value != "" {
		bytes = []byte(value)
	}
	batch := record.Single(time.Now().UnixMilli(), []byte(key), bytes)
	wantCode(c.t, produced(c.request(produceRequest(topic, acksAll, batch))).ErrorCode, nil)
}

// oneBatchSegments is a topic setting under which no two of put's batches fit together.
const oneBatchSegments = "internal.segment.bytes=120"

// contents lists every committed record as key=value.
func (c *conn) contents(topic string) (pairs []string) {
	c.t.Helper()
	for offset := int64(0); ; {
		batches := fetched(c.request(fetchRequest(topic, offset))).RecordBatches
		if len(batches) == 0 {
			return pairs
		}
		for len(batches) > 0 {
			batch, rest, err := record.Next(batches)
			if err != nil {
				c.t.Fatal(err)
			}
			for r, err := range batch.Records(1 << 20) {
				if err != nil {
					c.t.Fatal(err)
				}
				pairs = append(pairs, fmt.Sprintf("%s=%s", r.Key, r.Value))
			}
			batches, offset = rest, batch.LastOffset()+1
		}
	}
}

func TestSwitchingALiveTopicToCompactCleansEveryReplica(t *testing.T) {
	t.Parallel()
	c := startObserved(t, "log.cleaner.backoff.ms=20")
	c.createTopic("t", []int32{1, 2}, oneBatchSegments, "min.cleanable.dirty.ratio=0")
	conn := c.dial(1)
	for i := range 9 {
		conn.put("t", fmt.Sprint("k", i%3), fmt.Sprint(i))
	}
	conn.put("t", "head", "v")
	wantCode(t, conn.alter(kmsg.ConfigResourceTypeTopic, "t", kmsg.IncrementalAlterConfigOpSet, "cleanup.policy=compact"), nil)
	for id := range c.nodes {
		replica := c.dial(id)
		eventually(t, "only the last values are left", func() bool {
			return slices.Equal(replica.contents("t"), []string{"k0=6", "k1=7", "k2=8", "head=v"})
		})
	}
	eventually(t, "the metrics count the removed records", func() bool { return c.metric("cleaner_removed_records_total") == 6 })
}

func TestATombstoneOutlivesItsRetentionUntilEveryReplicaHasIt(t *testing.T) {
	t.Parallel()
	c := startObserved(t, "log.cleaner.backoff.ms=20")
	c.createTopic("t", []int32{1, 2}, oneBatchSegments, "cleanup.policy=compact", "min.cleanable.dirty.ratio=0", "delete.retention.ms=0")
	conn := c.dial(1)
	conn.put("t", "k", "v")
	c.stop(2)
	conn.put("t", "k", "")
	eventually(t, "several passes have run", func() bool {
		conn.put("t", "filler", "v")
		return c.metric("cleaner_passes_total") >= 5
	})
	if got := conn.contents("t"); got[0] != "k=" {
		t.Fatalf("the log starts with %q, not the tombstone", got[0])
	}

	c.start(2)
	c.awaitPartition("t", 1, 1, 2)
	follower := c.dial(2)
	eventually(t, "the key is gone from both replicas", func() bool {
		conn.put("t", "filler", "v")
		return !slices.ContainsFunc(append(conn.contents("t"), follower.contents("t")...), func(pair string) bool { return pair != "filler=v" })
	})
}

func TestRetentionDeletesWholeSegmentsBySizeAndByAge(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "log.retention.check.interval.ms=20")
	c.createTopic("t", []int32{1, 2}, oneBatchSegments, fmt.Sprint("retention.bytes=", 3*len(record.Single(0, []byte("k"), []byte("v")))))
	conn := c.dial(1)
	for range 10 {
		conn.put("t", "k", "v")
	}
	const earliest = -2
	eventually(t, "three segments are left", func() bool { return conn.listOffset("t", earliest).Offset == 7 })
	wantCode(t, conn.alter(kmsg.ConfigResourceTypeTopic, "t", kmsg.IncrementalAlterConfigOpSet, "retention.ms=1"), nil)
	eventually(t, "nothing is left", func() bool { return conn.listOffset("t", earliest).Offset == 10 })
	if offset := conn.produce("t", acksAll, "next"); offset != 10 {
		t.Fatalf("the next record got offset %d", offset)
	}
}
