package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.OffsetCommit, 2, 8, (*client).offsetCommit) }

// longestRetention keeps a client's figure from overflowing.
const longestRetention = 100 * 365 * 24 * time.Hour

func (c *client) offsetCommit(req *kmsg.OffsetCommitRequest) kmsg.Response {
	commit := group.Commit{Identity: group.Identity{Group: req.Group, Member: req.MemberID, Generation: req.Generation}}
	if req.Version <= 4 && req.RetentionTimeMillis != -1 {
		commit.Retention = new(time.Duration(min(max(req.RetentionTimeMillis, 0), longestRetention.Milliseconds())) * time.Millisecond)
	}
	resp := kmsg.NewPtrOffsetCommitResponse()
	var codes []*int16 // For each of commit.Offsets.
	for _, topic := range req.Topics {
		answers := make([]kmsg.OffsetCommitResponseTopicPartition, len(topic.Partitions))
		for i, sent := range topic.Partitions {
			offset := offsetOf(topic.Topic, sent)
			err := c.checkPartition(offset.Partition)
			if answers[i].Partition, answers[i].ErrorCode = sent.Partition, errorCode(err); err == nil {
				commit.Offsets, codes = append(commit.Offsets, offset), append(codes, &answers[i].ErrorCode)
			}
		}
		resp.Topics = append(resp.Topics, kmsg.OffsetCommitResponseTopic{Topic: topic.Topic, Partitions: answers})
	}

	var errs []error
	err := errStaticMembership
	if req.InstanceID == nil {
		errs, err = awaitGroup(c, req.Group, func(s *group.Shard, now time.Time, reply func([]error, error)) {
			s.Commit(commit, now, func(errs []error) { reply(errs, nil) })
		})
	}
	for i, code := range codes {
		if errs != nil {
			err = errs[i]
		}
		*code = c.groups.code(req.Group, err)
	}
	return resp
}

func offsetOf(topic string, sent kmsg.OffsetCommitRequestTopicPartition) group.Offset {
	offset := group.Offset{Partition: group.Partition{Topic: topic, Index: sent.Partition}, Offset: sent.Offset, LeaderEpoch: sent.LeaderEpoch}
	if sent.Metadata != nil {
		offset.Metadata = *sent.Metadata
	}
	return offset
}
