package load

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// RackBytes is the bytes of fetch replies, by whether they came from the consumers' own rack.
type RackBytes struct{ Within, Across int64 }

func (b RackBytes) since(before RackBytes) RackBytes {
	return RackBytes{Within: b.Within - before.Within, Across: b.Across - before.Across}
}

// announcedRack is the rack that consumers name in their fetches.
func (s Spec) announcedRack() string {
	if s.FetchFrom == Leader {
		return ""
	}
	return s.Rack
}

// rack is empty for a broker that has none.
func (c *cluster) rack(broker int32) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.racks[broker]
}

// countReply books a reply to a consumer's fetch, if both ends have a rack.
func (t *trial) countReply(broker int32, bytes int) {
	if t.spec.Rack == "" {
		return
	}
	rack := t.cluster.rack(broker)
	t.tally.mu.Lock()
	defer t.tally.mu.Unlock()
	if rack == t.spec.Rack {
		t.tally.totals.fetched.Within += int64(bytes)
	} else if rack != "" {
		t.tally.totals.fetched.Across += int64(bytes)
	}
}

// replyCounter is countReply for the stock client.
type replyCounter struct{ trial *trial }

// OnBrokerRead is a hook of franz-go.
func (c replyCounter) OnBrokerRead(broker kgo.BrokerMetadata, key int16, bytes int, _, _ time.Duration, _ error) {
	if key == kmsg.Fetch.Int16() {
		c.trial.countReply(broker.NodeID, bytes)
	}
}

// bytesAcrossRacks is the size of the replicas that are in another rack than
// their leader. It is nil if a broker does not answer or has no rack.
func (c *cluster) bytesAcrossRacks(ctx context.Context) *int64 {
	var asked kadm.TopicsSet
	for name, t := range c.topics {
		for _, p := range t.partitions {
			asked.Add(name, p.index)
		}
	}
	brokers, err := kadm.NewClient(c.client).DescribeAllLogDirs(ctx, asked)
	if err != nil {
		return nil
	}
	var total int64
	for broker, dirs := range brokers {
		if dirs.Error() != nil || c.rack(broker) == "" {
			return nil
		}
		dirs.EachPartition(func(replica kadm.DescribedLogDirPartition) {
			if p := c.partition(replica.Topic, replica.Partition); p != nil && c.rack(p.leader.Load()) != c.rack(broker) {
				total += replica.Size
			}
		})
	}
	return &total
}
