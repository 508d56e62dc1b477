package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.OffsetFetch, 1, 7, (*client).offsetFetch) }

// offsetFetch ignores RequireStable: without transactions, every visible offset is.
func (c *client) offsetFetch(req *kmsg.OffsetFetchRequest) kmsg.Response {
	var asked []group.Partition
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			asked = append(asked, group.Partition{Topic: topic.Topic, Index: index})
		}
	}
	asked = distinct(asked)
	var offsets []group.Offset
	err := c.groups.do(req.Group, func(s *group.Shard, _ time.Time) {
		if req.Topics == nil {
			offsets = s.FetchAll(req.Group)
		} else {
			offsets = s.Fetch(req.Group, asked)
		}
	})
	if err != nil && req.Version < 2 { // Only partitions can carry the error.
		for _, p := range asked {
			offsets = append(offsets, group.NoOffset(p))
		}
	}

	resp := &kmsg.OffsetFetchResponse{ErrorCode: errorCode(err)}
	for i, o := range offsets {
		if i == 0 || o.Topic != offsets[i-1].Topic {
			resp.Topics = append(resp.Topics, kmsg.OffsetFetchResponseTopic{Topic: o.Topic})
		}
		topic := &resp.Topics[len(resp.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition{
			Partition: o.Index, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: &offsets[i].Metadata, ErrorCode: resp.ErrorCode,
		})
	}
	return resp
}
