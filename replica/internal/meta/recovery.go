package meta

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// LogEnd says how far a replica's log reaches.
type LogEnd struct {
	Broker    int32
	LastEpoch int32 // of its last batch, or -1 if it has none
	EndOffset int64
}

// ReportLogs tells the controller what a broker holds of partitions that have no eligible leader
// left, or that commit by majority and have no leader, so that the best log can lead.
// [Image.LogsWanted] builds it.
type ReportLogs struct {
	Broker      int32
	BrokerEpoch int64
	Logs        []LogReport
}

// LogReport is one partition's part of [ReportLogs].
type LogReport struct {
	Topic       string
	TopicID     TopicID
	Partition   int32
	LeaderEpoch int32 // a log cannot change during an epoch that has no leader
	LastEpoch   int32
	EndOffset   int64
}

// LogEndFunc returns the epoch of a local log's last batch (-1 if none) and its end offset.
type LogEndFunc func(topic string, partition int32) (lastEpoch int32, endOffset int64)

// LogsWanted returns the report that broker owes, in which Logs is usually empty. The broker calls
// it after it has applied im and before it applies another image.
func (im *Image) LogsWanted(broker int32, logEnd LogEndFunc) ReportLogs {
	report := ReportLogs{Broker: broker, BrokerEpoch: im.Brokers[broker].Epoch}
	for _, name := range im.topicNames() {
		t := im.Topics[name]
		for i := range t.Partitions {
			if p := &t.Partitions[i]; p.wantsLogOf(broker) {
				log := LogReport{Topic: name, TopicID: t.ID, Partition: int32(i), LeaderEpoch: p.LeaderEpoch}
				log.LastEpoch, log.EndOffset = logEnd(name, log.Partition)
				report.Logs = append(report.Logs, log)
			}
		}
	}
	return report
}

func (p *Partition) recovering() bool { return len(p.ISR) == 0 && len(p.ELR) == 0 }

func (p *Partition) wantsLogOf(broker int32) bool {
	if !p.recovering() || len(p.Replicas) == 1 {
		return false
	}
	_, reported := p.logEndOf(broker)
	return !reported && slices.Contains(p.Replicas, broker)
}

func (p *Partition) logEndOf(broker int32) (LogEnd, bool) {
	i := slices.IndexFunc(p.LogEnds, func(e LogEnd) bool { return e.Broker == broker })
	if i < 0 {
		return LogEnd{}, false
	}
	return p.LogEnds[i], true
}

func (c ReportLogs) apply(d *draft) Result {
	if _, o := d.registered(c.Broker, c.BrokerEpoch); o.Code != 0 {
		return only(o)
	}
	outcome := Outcome{}
	for _, log := range c.Logs {
		t, p := d.find(log.Topic, log.Partition)
		if t == nil || t.ID != log.TopicID || p.LeaderEpoch != log.LeaderEpoch {
			outcome = refuse(kerr.FencedLeaderEpoch, "the report on %s-%d is out of date", log.Topic, log.Partition)
		} else if p.wantsLogOf(c.Broker) {
			p.LogEnds = append(slices.Clip(p.LogEnds), LogEnd{Broker: c.Broker, LastEpoch: log.LastEpoch, EndOffset: log.EndOffset})
			d.elect(t, &p, false)
			d.putPartition(log.Topic, log.Partition, p)
		}
	}
	return only(outcome)
}

// longestLog chooses the leader of a partition whose eligible replicas have all crashed, or
// returns NoLeader while it must wait.
//
// Each of LastKnownELR holds a prefix of a log that had every committed record, so if any still
// has them all, the longest does. If all of those lost their disks, every replica is compared.
func (d *draft) longestLog(p *Partition) int32 {
	if !p.recovering() {
		return NoLeader
	}
	trusted := p.LastKnownELR
	if len(trusted) == 0 {
		trusted = p.Replicas
	}
	others := filter(without(p.Replicas, trusted...), d.Active)
	best := LogEnd{Broker: NoLeader, LastEpoch: -1, EndOffset: -1}
	for i, id := range slices.Concat(trusted, others) {
		end, reported := p.logEndOf(id)
		switch {
		case !reported && len(p.Replicas) > 1:
			return NoLeader
		case !reported:
			best.Broker = id
		case end.extends(best), i < len(trusted) && end.supersedes(best):
			best = end
		case end.LastEpoch == best.LastEpoch && end.EndOffset == best.EndOffset && d.Active(id):
			if !d.Active(best.Broker) || d.leastBusy([]int32{best.Broker, id}) == id {
				best = end
			}
		}
	}
	if !d.Active(best.Broker) {
		return NoLeader
	}
	return best.Broker
}

// extends reports whether e reaches further than other and cannot contradict it.
func (e LogEnd) extends(other LogEnd) bool {
	return e.EndOffset > other.EndOffset && (e.LastEpoch == other.LastEpoch || e.LastEpoch < 0 || other.EndOffset <= 0)
}

// supersedes reports whether e ends in a later epoch, or beyond a log that retention has emptied.
// That counts only among trusted replicas: another's tail may be a dead end, never committed.
func (e LogEnd) supersedes(other LogEnd) bool {
	if other.LastEpoch < 0 {
		return e.EndOffset > other.EndOffset
	}
	return e.LastEpoch > other.LastEpoch
}
