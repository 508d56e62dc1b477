package meta

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/config"
)

// CreateTopic adds a topic. An Assignment takes the place of Partitions and ReplicationFactor.
// Repeating it with the same ID succeeds and changes nothing.
type CreateTopic struct {
	Name              string
	ID                TopicID
	Partitions        int32
	ReplicationFactor int16
	Assignment        [][]int32
	Config            []config.Entry
	ValidateOnly      bool
}

func (c CreateTopic) apply(d *draft) Result {
	if t := d.Topics[c.Name]; t != nil {
		if t.ID == c.ID && c.ID != (TopicID{}) {
			return only(Outcome{})
		}
		return only(refuse(kerr.TopicAlreadyExists, "topic '%s' already exists", c.Name))
	}
	if o := d.checkName(c.Name); o.Code != 0 {
		return only(o)
	}
	t := &Topic{Name: c.Name, ID: c.ID, Version: d.Version, Config: canonical(c.Config)}
	if o := checkSettings(t.Config); o.Code != 0 {
		return only(o)
	}
	count, factor := int(c.Partitions), int(c.ReplicationFactor)
	if len(c.Assignment) > 0 {
		count, factor = len(c.Assignment), len(c.Assignment[0])
	}
	var o Outcome
	if t.Partitions, o = d.newPartitions(nil, count, factor, c.Assignment); o.Code == 0 && !c.ValidateOnly {
		d.editTopics()[c.Name] = t
	}
	return only(o)
}

func (im *Image) checkName(name string) Outcome {
	if err := engine.ValidateTopicName(name); err != nil {
		return refuse(kerr.InvalidTopicException, "%v", err)
	}
	// Kafka's metrics cannot tell '.' from '_', so it refuses names that differ only there.
	if !strings.ContainsAny(name, "._") {
		return Outcome{}
	}
	unified := strings.ReplaceAll(name, ".", "_")
	for other := range im.Topics { // at most one can match
		if len(other) == len(name) && strings.ReplaceAll(other, ".", "_") == unified {
			return refuse(kerr.InvalidTopicException, "topic '%s' collides with existing topic '%s'", name, other)
		}
	}
	return Outcome{}
}

// DeleteTopic removes a topic.
type DeleteTopic struct{ Name string }

func (c DeleteTopic) apply(d *draft) Result {
	if d.Topics[c.Name] == nil {
		return only(unknownTopic(c.Name))
	}
	delete(d.editTopics(), c.Name)
	return only(Outcome{})
}

// CreatePartitions grows a topic to Count partitions. An Assignment covers the new ones only.
type CreatePartitions struct {
	Topic        string
	Count        int32
	Assignment   [][]int32
	ValidateOnly bool
}

func (c CreatePartitions) apply(d *draft) Result {
	t := d.Topics[c.Topic]
	if t == nil {
		return only(unknownTopic(c.Topic))
	}
	more := int(c.Count) - len(t.Partitions)
	if more <= 0 {
		return only(refuse(kerr.InvalidPartitions, "topic '%s' has %d partitions, so %d is no increase", c.Topic, len(t.Partitions), c.Count))
	}
	if len(c.Assignment) > 0 && len(c.Assignment) != more {
		return only(refuse(kerr.InvalidReplicaAssignment, "%d assignments were given for %d new partitions", len(c.Assignment), more))
	}
	added, o := d.newPartitions(t.Partitions, more, len(t.Partitions[0].Replicas), c.Assignment)
	if o.Code == 0 && !c.ValidateOnly {
		t = d.editTopic(c.Topic)
		t.Partitions = append(t.Partitions, added...)
	}
	return only(o)
}

func unknownTopic(name string) Outcome {
	return refuse(kerr.UnknownTopicOrPartition, "topic '%s' does not exist", name)
}

// newPartitions makes count partitions to follow existing, placing them if they have no assignment.
func (im *Image) newPartitions(existing []Partition, count, factor int, assignment [][]int32) ([]Partition, Outcome) {
	if o := im.checkCount(count); o.Code != 0 {
		return nil, o
	}
	if len(assignment) == 0 {
		if o := im.checkFactor(factor); o.Code != 0 {
			return nil, o
		}
		assignment = im.place(existing, count, factor)
	}
	partitions := make([]Partition, count)
	for i, replicas := range assignment {
		if o := im.checkReplicas(replicas, factor); o.Code != 0 {
			return nil, o
		}
		replicas = slices.Clone(replicas)
		isr := filter(replicas, im.Active)
		partitions[i] = Partition{Replicas: replicas, ISR: isr, Leader: isr[0]}
	}
	return partitions, Outcome{}
}

func (im *Image) checkCount(count int) Outcome {
	if count <= 0 {
		return refuse(kerr.InvalidPartitions, "the number of partitions must be at least 1, not %d", count)
	}
	total := 0
	for _, t := range im.Topics {
		total += len(t.Partitions)
	}
	if limit := im.Defaults.MaxPartitions; limit > 0 && count > limit-total {
		return refuse(kerr.PolicyViolation, "the cluster has %d partitions, and %d more would pass its limit of %d (max.partitions)", total, count, limit)
	}
	return Outcome{}
}

func (im *Image) checkFactor(factor int) Outcome {
	switch {
	case factor <= 0:
		return refuse(kerr.InvalidReplicationFactor, "the replication factor must be at least 1, not %d", factor)
	case factor > len(im.Brokers):
		return refuse(kerr.InvalidReplicationFactor, "replication factor %d is more than the %d registered brokers", factor, len(im.Brokers))
	case !slices.ContainsFunc(im.brokerIDs(), im.Active):
		return refuse(kerr.InvalidReplicationFactor, "all brokers are fenced or shutting down")
	}
	return Outcome{}
}

func (im *Image) checkReplicas(replicas []int32, factor int) Outcome {
	for _, id := range replicas {
		if _, ok := im.Brokers[id]; !ok {
			return refuse(kerr.InvalidReplicaAssignment, "the assignment names broker %d, which is not registered", id)
		}
	}
	switch {
	case len(replicas) != factor:
		return refuse(kerr.InvalidReplicaAssignment, "one partition is assigned %d replicas, and another has %d", len(replicas), factor)
	case hasDuplicates(replicas):
		return refuse(kerr.InvalidReplicaAssignment, "a partition's assignment names a broker twice")
	case !slices.ContainsFunc(replicas, im.Active):
		return refuse(kerr.InvalidReplicaAssignment, "the assignment %v has no active broker", replicas)
	}
	return Outcome{}
}
