package meta

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// AlterISR is a leader's request to shrink or expand ISRs. It has one outcome for each change.
type AlterISR struct {
	Broker      int32
	BrokerEpoch int64
	Changes     []ISRChange
}

// ISRChange proposes a partition's whole ISR, given the epochs at which its leader saw it.
// Accepting it always raises the partition epoch, which voids any older proposal still in flight.
type ISRChange struct {
	Topic          string
	TopicID        TopicID
	Partition      int32
	LeaderEpoch    int32
	PartitionEpoch int32
	ISR            []Member
	Abandoned      []int32 // replaces the partition's list
}

// Member is one process of a broker. In an [ISRChange], a broker that is already in the ISR may
// have the epoch -1, for unknown.
type Member struct {
	ID          int32
	BrokerEpoch int64
}

func (c AlterISR) apply(d *draft) Result {
	_, sender := d.registered(c.Broker, c.BrokerEpoch)
	outcomes := make([]Outcome, len(c.Changes))
	for i, change := range c.Changes {
		if outcomes[i] = sender; sender.Code == 0 {
			outcomes[i] = change.alter(d, c.Broker)
		}
	}
	return Result{Outcomes: outcomes}
}

func (c ISRChange) alter(d *draft, leader int32) Outcome {
	t, p := d.find(c.Topic, c.Partition)
	switch {
	case t == nil:
		return refuse(kerr.UnknownTopicOrPartition, "no such partition as %s-%d", c.Topic, c.Partition)
	case t.ID != c.TopicID:
		return refuse(kerr.UnknownTopicID, "topic %s has been created anew", c.Topic)
	case c.LeaderEpoch != p.LeaderEpoch:
		return refuse(kerr.FencedLeaderEpoch, "the leader epoch is %d, not %d", p.LeaderEpoch, c.LeaderEpoch)
	case leader != p.Leader:
		return refuse(kerr.InvalidRequest, "broker %d is not the leader", leader)
	case c.PartitionEpoch != p.PartitionEpoch:
		return refuse(kerr.InvalidUpdateVersion, "the partition epoch is %d, not %d", p.PartitionEpoch, c.PartitionEpoch)
	}
	isr := make([]int32, len(c.ISR))
	for i, m := range c.ISR {
		isr[i] = m.ID
	}
	if hasDuplicates(isr) || len(without(isr, p.Replicas...)) > 0 || !slices.Contains(isr, leader) {
		return refuse(kerr.InvalidRequest, "the ISR %v must hold the leader, and others of %v at most once", isr, p.Replicas)
	}
	for _, m := range c.ISR {
		if slices.Contains(c.Abandoned, m.ID) {
			return refuse(kerr.IneligibleReplica, "broker %d cannot be both in sync and abandoned", m.ID)
		}
		unchecked := m.BrokerEpoch == -1 && slices.Contains(p.ISR, m.ID)
		if !d.Active(m.ID) || (!unchecked && m.BrokerEpoch != d.Brokers[m.ID].Epoch) {
			return refuse(kerr.IneligibleReplica, "broker %d is not active at epoch %d", m.ID, m.BrokerEpoch)
		}
	}
	p.setISR(p.among(isr), d.MinISR(t))
	p.Abandoned, p.Rebuilding = p.among(c.Abandoned), p.among(slices.Concat(p.Rebuilding, c.Abandoned))
	p.ELR, p.LastKnownELR = without(p.ELR, p.Abandoned...), without(p.LastKnownELR, p.Abandoned...)
	p.doubt(t, c.Abandoned...)
	p.PartitionEpoch++
	d.putPartition(c.Topic, c.Partition, p)
	return Outcome{}
}

// among returns the replicas that are in ids, in the order of the assignment.
func (p *Partition) among(ids []int32) []int32 {
	return filter(p.Replicas, func(id int32) bool { return slices.Contains(ids, id) })
}
