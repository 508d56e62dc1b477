package broker

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.CreateTopics, 2, 7, (*client).createTopics) }

// brokersDefault stands for num.partitions or default.replication.factor.
const brokersDefault = -1

func (c *client) createTopics(req *kmsg.CreateTopicsRequest) kmsg.Response {
	changes := c.beginChanges(req.TimeoutMillis)
	defer changes.end()
	resp, cfg := kmsg.NewPtrCreateTopicsResponse(), c.replicas.View().Config
	twice := repeated(req.Topics, func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic })
	answered := map[string]bool{}
	for _, topic := range req.Topics {
		if answered[topic.Topic] {
			continue
		}
		answered[topic.Topic] = true
		command, err := createCommand(topic, cfg)
		switch command.ValidateOnly = req.ValidateOnly; {
		case twice[topic.Topic]:
			err = refuse(kerr.InvalidRequest, "the request names topic %q more than once", topic.Topic)
		case err != nil:
			err = cmp.Or(changes.checkName(command), err)
		default:
			err = changes.createTopic(command)
		}
		resp.Topics = append(resp.Topics, createdTopic(command, cfg, err))
	}
	return resp
}

func newTopicCommand(name string, cfg config.Broker) meta.CreateTopic {
	command := meta.CreateTopic{Name: name, Partitions: cfg.NumPartitions, ReplicationFactor: cfg.DefaultReplicationFactor}
	command.Config = cfg.NewTopicOverrides()
	_, _ = rand.Read(command.ID[:]) // It never fails.
	return command
}

func createCommand(topic kmsg.CreateTopicsRequestTopic, cfg config.Broker) (command meta.CreateTopic, err error) {
	command = newTopicCommand(topic.Topic, cfg)
	for _, setting := range topic.Configs {
		if setting.Value == nil {
			return command, refuse(kerr.InvalidConfig, "%s has no value", setting.Name)
		}
		command.Config = append(command.Config, config.Entry{Name: setting.Name, Value: *setting.Value})
	}
	if _, err := cfg.Topic(command.Config); err != nil {
		return command, refuse(kerr.InvalidConfig, "%v", err)
	}
	if len(topic.ReplicaAssignment) > 0 {
		if command.Assignment, err = assignmentOf(topic); err == nil {
			command.Partitions, command.ReplicationFactor = int32(len(command.Assignment)), int16(len(command.Assignment[0]))
		}
		return command, err
	}
	if topic.NumPartitions != brokersDefault {
		command.Partitions = topic.NumPartitions
	}
	if topic.ReplicationFactor != brokersDefault {
		command.ReplicationFactor = topic.ReplicationFactor
	}
	return command, nil
}

func assignmentOf(topic kmsg.CreateTopicsRequestTopic) ([][]int32, error) {
	if topic.NumPartitions != brokersDefault || topic.ReplicationFactor != brokersDefault {
		return nil, refuse(kerr.InvalidRequest, "with a replica assignment, the partition count and replication factor must be -1")
	}
	assignment := make([][]int32, len(topic.ReplicaAssignment))
	for _, p := range topic.ReplicaAssignment {
		if p.Partition < 0 || int(p.Partition) >= len(assignment) || assignment[p.Partition] != nil {
			return nil, refuse(kerr.InvalidReplicaAssignment, "partitions must be numbered from 0, each once")
		}
		assignment[p.Partition] = append([]int32{}, p.Replicas...)
	}
	return assignment, nil
}

// checkName says whether the name is invalid or taken. As in Kafka, that comes
// before any other fault, since clients take TOPIC_ALREADY_EXISTS for success.
func (ch *changes) checkName(command meta.CreateTopic) error {
	return ch.submit(meta.CreateTopic{Name: command.Name, ID: command.ID, Partitions: 1, ReplicationFactor: 1, ValidateOnly: true})
}

func (ch *changes) createTopic(command meta.CreateTopic) error {
	if err := ch.checkDescriptors(int(command.Partitions), int(command.ReplicationFactor)); err != nil {
		return err
	}
	return ch.submit(command)
}

func createdTopic(command meta.CreateTopic, cfg config.Broker, err error) kmsg.CreateTopicsResponseTopic {
	answer := kmsg.NewCreateTopicsResponseTopic()
	answer.Topic = command.Name
	if answer.ErrorCode, answer.ErrorMessage = describe(err); err != nil {
		return answer
	}
	answer.TopicID, answer.NumPartitions, answer.ReplicationFactor = command.ID, command.Partitions, command.ReplicationFactor
	for _, d := range cfg.DescribeTopic(command.Config) {
		if at := slices.IndexFunc(command.Config, func(e config.Entry) bool { return e.Name == d.Name }); at >= 0 {
			d.Value = command.Config[at].Value // As it was typed.
		}
		answer.Configs = append(answer.Configs, kmsg.CreateTopicsResponseTopicConfig{
			Name: d.Name, Value: valueOf(d), ReadOnly: d.ReadOnly, Source: int8(d.Source),
		})
	}
	return answer
}
