package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.OffsetDelete, 0, 0, (*client).offsetDelete) }

func (c *client) offsetDelete(req *kmsg.OffsetDeleteRequest) kmsg.Response {
	resp := kmsg.NewPtrOffsetDeleteResponse()
	var partitions []group.Partition
	var codes []*int16 // For each of partitions.
	for _, topic := range req.Topics {
		answers := make([]kmsg.OffsetDeleteResponseTopicPartition, len(topic.Partitions))
		for i, asked := range topic.Partitions {
			p := group.Partition{Topic: topic.Topic, Index: asked.Partition}
			err := c.checkPartition(p)
			if answers[i].Partition, answers[i].ErrorCode = p.Index, errorCode(err); err == nil {
				partitions, codes = append(partitions, p), append(codes, &answers[i].ErrorCode)
			}
		}
		resp.Topics = append(resp.Topics, kmsg.OffsetDeleteResponseTopic{Topic: topic.Topic, Partitions: answers})
	}

	var errs []error
	err := checkMember(req.Group, nil)
	if err == nil {
		errs, err = awaitGroup(c, req.Group, func(s *group.Shard, now time.Time, reply func([]error, error)) {
			s.DeleteOffsets(req.Group, partitions, now, reply)
		})
	}
	if err != nil {
		return &kmsg.OffsetDeleteResponse{ErrorCode: c.groups.code(req.Group, err)}
	}
	for i, code := range codes {
		*code = errorCode(errs[i])
	}
	return resp
}
