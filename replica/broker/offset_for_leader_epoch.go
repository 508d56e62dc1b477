package broker

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/live"
)

func init() { register(kmsg.OffsetForLeaderEpoch, 2, 4, (*client).offsetForLeaderEpoch) }

func (c *client) offsetForLeaderEpoch(req *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	resp, view := kmsg.NewPtrOffsetForLeaderEpochResponse(), c.replicas.View()
	for _, topic := range req.Topics {
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			answer := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: asked.Partition, LeaderEpoch: -1, EndOffset: -1}
			p, err := view.Topic(topic.Topic).Partition(asked.Partition)
			if err == nil {
				answer.LeaderEpoch, answer.EndOffset, err = p.EpochEnd(live.Reader{LeaderEpoch: asked.CurrentLeaderEpoch}, asked.LeaderEpoch)
			}
			answer.ErrorCode = errorCode(err)
			answers.Partitions = append(answers.Partitions, answer)
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}
