package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/internal/live"
)

func init() { register(kmsg.ListOffsets, 1, 7, (*client).listOffsets) }

// debuggingReplica is the replica id that asks any replica for its own log end.
const debuggingReplica = -2

func (c *client) listOffsets(req *kmsg.ListOffsetsRequest) kmsg.Response {
	asked := map[topicPartition]int{}
	for _, topic := range req.Topics {
		for _, partition := range topic.Partitions {
			asked[topicPartition{topic.Topic, partition.Partition}]++
		}
	}
	resp, view := kmsg.NewPtrListOffsetsResponse(), c.replicas.View()
	for _, topic := range req.Topics {
		answers := kmsg.ListOffsetsResponseTopic{Topic: topic.Topic}
		for _, partition := range topic.Partitions {
			answer := kmsg.NewListOffsetsResponseTopicPartition()
			answer.Partition, answer.Offset, answer.Timestamp = partition.Partition, -1, -1
			if asked[topicPartition{topic.Topic, partition.Partition}] > 1 {
				answer.ErrorCode = kerr.InvalidRequest.Code
			} else if found, err := findOffset(view.Topic(topic.Topic), partition, req); err != nil {
				answer.ErrorCode = errorCode(err)
			} else {
				answer.Offset, answer.Timestamp, answer.LeaderEpoch = found.Offset, found.Timestamp, found.LeaderEpoch
			}
			if answer.ErrorCode == kerr.OffsetNotAvailable.Code && req.Version < 5 {
				answer.ErrorCode = kerr.LeaderNotAvailable.Code
			}
			answers.Partitions = append(answers.Partitions, answer)
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}

func findOffset(t *live.Topic, asked kmsg.ListOffsetsRequestTopicPartition, req *kmsg.ListOffsetsRequest) (engine.TimedOffset, error) {
	if asked.Timestamp < live.MaxTimestamp || (asked.Timestamp == live.MaxTimestamp && req.Version < 7) {
		return engine.TimedOffset{}, kerr.UnsupportedVersion
	}
	p, err := t.Partition(asked.Partition)
	if err != nil {
		return engine.TimedOffset{}, err
	}
	reader := live.Reader{LeaderEpoch: asked.CurrentLeaderEpoch, FromFollower: req.ReplicaID == debuggingReplica}
	if reader.FromFollower && asked.Timestamp == live.Latest {
		epoch, _ := p.Leadership()
		_, _, err := p.EpochEnd(reader, epoch) // For its check of the reader's epoch.
		return engine.TimedOffset{Offset: p.Log().EndOffset(), Timestamp: -1, LeaderEpoch: epoch}, err
	}
	return p.FindOffset(reader, asked.Timestamp)
}
