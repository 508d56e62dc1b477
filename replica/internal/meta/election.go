package meta

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// settleAll brings every partition in line with the brokers' states and the settings. If edit is
// not nil, it sees each partition after inactive brokers have left the ISR, before any election.
func (d *draft) settleAll(edit func(*Topic, *Partition)) {
	for _, name := range d.topicNames() {
		d.settleTopic(d.Topics[name], edit)
	}
}

func (d *draft) settleTopic(t *Topic, edit func(*Topic, *Partition)) {
	minISR := d.MinISR(t)
	var p Partition
	for i := range t.Partitions {
		p = t.Partitions[i]
		p.setISR(filter(p.ISR, d.Active), minISR)
		if edit != nil {
			edit(t, &p)
		}
		if !slices.Contains(p.ISR, p.Leader) {
			d.elect(t, &p, false)
		}
		d.putPartition(t.Name, int32(i), p)
	}
}

// setISR keeps the eligible leader replicas in step with the ISR.
func (p *Partition) setISR(isr []int32, minISR int) {
	if len(isr) >= minISR {
		p.ELR, p.LastKnownELR = nil, nil
	} else {
		p.ELR = without(slices.Concat(p.ELR, p.ISR), isr...)
		p.LastKnownELR = without(p.LastKnownELR, isr...)
	}
	p.ISR, p.Rebuilding, p.Doubted = isr, without(p.Rebuilding, isr...), without(p.Doubted, isr...)
}

// elect gives p the safest leader there is, or none. With force, any active replica will do.
func (d *draft) elect(t *Topic, p *Partition, force bool) {
	if t.CommitsByMajority() {
		d.electByMajority(t, p, force)
	} else {
		d.electFromISR(t, p, force)
	}
}

func (d *draft) electFromISR(t *Topic, p *Partition, force bool) {
	p.Leader, p.Unclean, p.Recovered = NoLeader, false, false
	if len(p.ISR) > 0 {
		p.Leader = d.leastBusy(p.ISR)
		return
	}
	if eligible := filter(p.ELR, d.Active); len(eligible) > 0 {
		p.Leader = d.leastBusy(eligible)
	} else if longest := d.longestLog(p); longest != NoLeader {
		p.Leader, p.Unclean, p.Recovered = longest, true, len(p.LastKnownELR) > 0
	} else if willing := d.uncleanCandidates(t, p, force); len(willing) > 0 {
		p.Leader, p.Unclean = d.leastBusy(willing), true
		p.ELR, p.LastKnownELR = nil, nil // the new leader's log is the truth now
	} else {
		return
	}
	p.LogEnds, p.Abandoned = nil, without(p.Abandoned, p.Leader)
	p.setISR([]int32{p.Leader}, d.MinISR(t))
}

func (d *draft) uncleanCandidates(t *Topic, p *Partition, force bool) []int32 {
	allowed := func(id int32) bool { return d.Active(id) && (force || d.allowsUnclean(t, id)) }
	if likeliest := filter(p.LastKnownELR, allowed); len(likeliest) > 0 {
		return likeliest
	}
	return filter(p.Replicas, allowed)
}

// leastBusy returns the first of the candidates that lead the fewest partitions.
func (d *draft) leastBusy(candidates []int32) int32 {
	if d.leads == nil {
		d.leads = map[int32]int{}
		for _, t := range d.Topics {
			for i := range t.Partitions {
				d.leads[t.Partitions[i].Leader]++
			}
		}
	}
	return slices.MinFunc(candidates, func(a, b int32) int { return cmp.Compare(d.leads[a], d.leads[b]) })
}

// ElectLeaders returns partitions to their preferred leaders or, if Unclean, gives offline
// partitions any active replica as their leader, whatever their settings say.
type ElectLeaders struct {
	Unclean    bool
	Partitions []PartitionRef
}

func (c ElectLeaders) apply(d *draft) Result {
	outcomes := make([]Outcome, len(c.Partitions))
	for i, ref := range c.Partitions {
		outcomes[i] = c.electOne(d, ref)
	}
	return Result{Outcomes: outcomes}
}

func (c ElectLeaders) electOne(d *draft, ref PartitionRef) Outcome {
	t, p := d.find(ref.Topic, ref.Partition)
	switch {
	case t == nil:
		return refuse(kerr.UnknownTopicOrPartition, "no such partition as %s-%d", ref.Topic, ref.Partition)
	case p.Leader == p.Replicas[0], c.Unclean && p.Leader != NoLeader:
		return refuse(kerr.ElectionNotNeeded, "broker %d already leads the partition", p.Leader)
	case c.Unclean:
		if d.elect(t, &p, true); p.Leader == NoLeader {
			return refuse(kerr.EligibleLeadersNotAvailable, "none of the replicas %v is active", p.Replicas)
		}
	case !slices.Contains(p.ISR, p.Replicas[0]):
		return refuse(kerr.PreferredLeaderNotAvailable, "the preferred leader, broker %d, is not in sync", p.Replicas[0])
	case t.CommitsByMajority() && len(p.ISR) <= len(p.Replicas)/2:
		return refuse(kerr.PreferredLeaderNotAvailable, "an election needs a majority of %v, and only %v are in sync", p.Replicas, p.ISR)
	case t.CommitsByMajority():
		p.HandingOver = true
		d.elect(t, &p, false)
	default:
		p.Leader, p.Unclean, p.Recovered = p.Replicas[0], false, false
	}
	d.putPartition(ref.Topic, ref.Partition, p)
	return Outcome{}
}

// Misled lists the partitions whose preferred leader is in sync and does not lead.
func (im *Image) Misled() []PartitionRef {
	var refs []PartitionRef
	for _, name := range im.topicNames() {
		for i, p := range im.Topics[name].Partitions {
			if p.Leader != p.Replicas[0] && slices.Contains(p.ISR, p.Replicas[0]) {
				refs = append(refs, PartitionRef{Topic: name, Partition: int32(i)})
			}
		}
	}
	return refs
}
