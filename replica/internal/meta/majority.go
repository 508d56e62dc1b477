package meta

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/config"
)

const (
	commitSetting = "replication.commit"
	// maxEpochStarts is ample: older logs cannot win once any of these epochs has committed.
	maxEpochStarts = 32
)

// EpochStart is the log end at which a leader took over.
type EpochStart struct {
	Epoch  int32
	Offset int64
}

// CommitsByMajority reports whether the topic was created with replication.commit=majority. With
// one replica the two rules are the same, and the ISR's serves.
func (t *Topic) CommitsByMajority() bool {
	return commitRule(t.Config) == "majority" && len(t.Partitions[0].Replicas) > 1
}

func commitRule(entries []config.Entry) string {
	rule, _ := lookup(commitSetting, entries)
	return cmp.Or(rule, "isr")
}

// keepCommitRule returns the settings next with the rule of current, unless c asks for another.
func (c AlterConfig) keepCommitRule(current, next []config.Entry) ([]config.Entry, Outcome) {
	rule := commitRule(current)
	if commitRule(next) == rule {
		return next, Outcome{}
	}
	if _, set := lookup(commitSetting, c.Set); set || slices.Contains(c.Delete, commitSetting) {
		return nil, refuse(kerr.InvalidConfig, "%s is fixed when a topic is created, and topic '%s' has %s", commitSetting, c.Topic, rule)
	}
	return canonical(append(next, config.Entry{Name: commitSetting, Value: rule})), Outcome{}
}

// electByMajority ends the leader's epoch if it has not ended, which stops the replicas from
// following and makes them report their logs. It elects one as soon as the reports allow.
func (d *draft) electByMajority(t *Topic, p *Partition, force bool) {
	p.Leader, p.ISR, p.Unclean, p.Recovered = NoLeader, nil, false, false
	if leader := d.vouchedFor(p); leader != NoLeader {
		p.Leader = leader
	} else if leader := d.bestOfAll(p); leader != NoLeader {
		p.Leader, p.Unclean, p.Recovered = leader, true, true
	} else if leader := d.bestAtHand(t, p, force); leader != NoLeader {
		p.Leader, p.Unclean, p.Rebuilding = leader, true, p.Replicas
	} else {
		return
	}
	if p.Unclean {
		p.Doubted = p.Replicas // the new leader's log is the truth now
	}
	p.noteEpochStart()
	p.LogEnds, p.HandingOver, p.Abandoned = nil, false, without(p.Abandoned, p.Leader)
	p.setISR([]int32{p.Leader}, d.MinISR(t))
}

// vouchedFor returns a replica whose log covers those of so many witnesses that every majority
// includes one. It has all that was committed, and no earlier leader can commit anything else.
func (d *draft) vouchedFor(p *Partition) int32 {
	witnesses := slices.DeleteFunc(slices.Clone(p.LogEnds), func(e LogEnd) bool { return slices.Contains(p.Doubted, e.Broker) })
	quorum := (len(p.Replicas) + 1) / 2
	vouched := filter(p.Replicas, func(id int32) bool {
		return d.Active(id) && !slices.Contains(p.Doubted, id) && p.covered(id, witnesses) >= quorum
	})
	if preferred := p.Replicas[0]; p.HandingOver && d.Active(preferred) {
		if _, reported := p.logEndOf(preferred); !reported {
			return NoLeader
		} else if slices.Contains(vouched, preferred) {
			return preferred
		}
	}
	return d.best(p, vouched)
}

// bestOfAll serves when too few witnesses are left. A committed record is then lost only if the
// whole majority that had it has lost it.
func (d *draft) bestOfAll(p *Partition) int32 {
	if len(p.LogEnds) < len(p.Replicas) {
		return NoLeader
	}
	return d.best(p, filter(p.foremost(p.Replicas), d.Active))
}

// bestAtHand is the unclean election. Unless forced, it waits for the active replicas' reports.
func (d *draft) bestAtHand(t *Topic, p *Partition, force bool) int32 {
	active := filter(p.Replicas, d.Active)
	if !force && slices.ContainsFunc(active, p.wantsLogOf) {
		return NoLeader
	}
	return d.best(p, filter(active, func(id int32) bool { return force || d.allowsUnclean(t, id) }))
}

// best returns the least busy of the foremost candidates, or NoLeader if there is none.
func (d *draft) best(p *Partition, candidates []int32) int32 {
	if len(candidates) == 0 {
		return NoLeader
	}
	candidates = p.foremost(candidates)
	if whole := without(candidates, p.Rebuilding...); len(whole) > 0 {
		candidates = whole
	}
	return d.leastBusy(candidates)
}

// foremost returns the candidates whose logs cover the most of those reported.
func (p *Partition) foremost(candidates []int32) []int32 {
	most := 0
	for _, id := range candidates {
		most = max(most, p.covered(id, p.LogEnds))
	}
	return filter(candidates, func(id int32) bool { return p.covered(id, p.LogEnds) == most })
}

// covered counts the logs that rank no higher than the candidate's: none if it has not reported.
func (p *Partition) covered(candidate int32, logs []LogEnd) (n int) {
	own, reported := p.logEndOf(candidate)
	for _, other := range logs {
		if reported && p.rank(own, other) >= 0 {
			n++
		}
	}
	return n
}

// rank compares two logs by last epoch, then by end.
func (p *Partition) rank(a, b LogEnd) int {
	return cmp.Or(cmp.Compare(p.lastEpochOf(a), p.lastEpochOf(b)), cmp.Compare(a.EndOffset, b.EndOffset))
}

// lastEpochOf gives a log that retention has emptied the last epoch that began below its end. That
// is no earlier than its last batch's, and no later than any that has committed beyond it.
func (p *Partition) lastEpochOf(log LogEnd) int32 {
	if log.LastEpoch >= 0 || log.EndOffset == 0 || slices.Contains(p.Rebuilding, log.Broker) {
		return log.LastEpoch
	}
	if begun := p.epochsBelow(log.EndOffset); len(begun) > 0 {
		return begun[len(begun)-1].Epoch
	}
	return 0
}

func (p *Partition) epochsBelow(offset int64) []EpochStart {
	return slices.DeleteFunc(slices.Clone(p.EpochStarts), func(e EpochStart) bool { return e.Offset >= offset })
}

// noteEpochStart records where the leader that has just been chosen takes over.
func (p *Partition) noteEpochStart() {
	log, _ := p.logEndOf(p.Leader)
	starts := append(p.epochsBelow(log.EndOffset), EpochStart{Epoch: p.LeaderEpoch + 1, Offset: log.EndOffset})
	p.EpochStarts = starts[max(0, len(starts)-maxEpochStarts):]
}

// doubt notes that replicas may have lost records which they had acknowledged.
func (p *Partition) doubt(t *Topic, ids ...int32) {
	if t.CommitsByMajority() {
		p.Doubted = p.among(slices.Concat(p.Doubted, ids))
	}
}
