package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.ElectLeaders, 0, 2, (*client).electLeaders) }

const (
	preferredElection = 0
	uncleanElection   = 1
)

func (c *client) electLeaders(req *kmsg.ElectLeadersRequest) kmsg.Response {
	resp := kmsg.NewPtrElectLeadersResponse()
	if req.ElectionType != preferredElection && req.ElectionType != uncleanElection {
		resp.ErrorCode = kerr.InvalidRequest.Code
		return resp
	}
	changes := c.beginChanges(req.TimeoutMillis)
	defer changes.end()
	command := meta.ElectLeaders{Unclean: req.ElectionType == uncleanElection, Partitions: c.partitionsToElect(req)}
	outcomes, failure := changes.submitAll(command)
	resp.ErrorCode = errorCode(failure)
	for i, ref := range command.Partitions {
		err := failure
		if err == nil {
			err = errorOf(outcomes[i])
		}
		answer := kmsg.ElectLeadersResponseTopicPartition{Partition: ref.Partition}
		answer.ErrorCode, answer.ErrorMessage = describe(err)
		if n := len(resp.Topics); n == 0 || resp.Topics[n-1].Topic != ref.Topic {
			resp.Topics = append(resp.Topics, kmsg.ElectLeadersResponseTopic{Topic: ref.Topic})
		}
		// Whoever asks for all partitions hears only of those that needed it.
		if req.Topics != nil || answer.ErrorCode != kerr.ElectionNotNeeded.Code {
			topic := &resp.Topics[len(resp.Topics)-1]
			topic.Partitions = append(topic.Partitions, answer)
		}
	}
	return resp
}

func (c *client) partitionsToElect(req *kmsg.ElectLeadersRequest) (refs []meta.PartitionRef) {
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			refs = append(refs, meta.PartitionRef{Topic: topic.Topic, Partition: index})
		}
	}
	if req.Topics == nil {
		for _, t := range c.replicas.View().Topics() {
			for index := range t.Partitions {
				refs = append(refs, meta.PartitionRef{Topic: t.Name, Partition: int32(index)})
			}
		}
	}
	return refs
}
