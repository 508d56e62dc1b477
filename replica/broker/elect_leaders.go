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
	refs := c.partitionsToElect(req)
	// The command repeats a topic's name for each partition, so it takes only those that exist, once each.
	view, place := c.replicas.View(), map[meta.PartitionRef]int{}
	command := meta.ElectLeaders{Unclean: req.ElectionType == uncleanElection}
	for _, ref := range refs {
		t := view.Topic(ref.Topic)
		if _, repeat := place[ref]; !repeat && t != nil && ref.Partition >= 0 && int(ref.Partition) < len(t.Partitions) {
			place[ref], command.Partitions = len(command.Partitions), append(command.Partitions, ref)
		}
	}
	outcomes, failure := changes.submitAll(command)
	resp.ErrorCode = errorCode(failure)
	for _, ref := range refs {
		err := failure
		if at, exists := place[ref]; !exists {
			err = kerr.UnknownTopicOrPartition
		} else if err == nil {
			err = errorOf(outcomes[at])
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
