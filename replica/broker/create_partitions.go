package broker

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.CreatePartitions, 0, 3, (*client).createPartitions) }

func (c *client) createPartitions(req *kmsg.CreatePartitionsRequest) kmsg.Response {
	changes := c.beginChanges(req.TimeoutMillis)
	defer changes.end()
	resp := kmsg.NewPtrCreatePartitionsResponse()
	twice := repeated(req.Topics, func(t kmsg.CreatePartitionsRequestTopic) string { return t.Topic })
	for _, topic := range req.Topics {
		err := refuse(kerr.InvalidRequest, "the request names topic %q more than once", topic.Topic)
		if !twice[topic.Topic] {
			err = changes.growTopic(topic, req.ValidateOnly)
		}
		answer := kmsg.CreatePartitionsResponseTopic{Topic: topic.Topic}
		answer.ErrorCode, answer.ErrorMessage = describe(err)
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (ch *changes) growTopic(topic kmsg.CreatePartitionsRequestTopic, validateOnly bool) error {
	if isInternal(topic.Topic) {
		return refuse(kerr.InvalidRequest, "groups are placed by the partition count of %s, so it cannot change", topic.Topic)
	}
	if t := ch.replicas.View().Topic(topic.Topic); t != nil {
		if err := ch.checkDescriptors(int(topic.Count)-len(t.Partitions), len(t.Partitions[0].Replicas)); err != nil {
			return err
		}
	}
	command := meta.CreatePartitions{Topic: topic.Topic, Count: topic.Count, ValidateOnly: validateOnly}
	for _, partition := range topic.Assignment {
		command.Assignment = append(command.Assignment, partition.Replicas)
	}
	if topic.Assignment != nil && len(topic.Assignment) == 0 {
		command.ValidateOnly = true
		return cmp.Or(ch.submit(command), refuse(kerr.InvalidReplicaAssignment, "the assignment is empty; to let the controller choose, make it null"))
	}
	return ch.submit(command)
}
