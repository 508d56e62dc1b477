package sim

import (
	"math"
	"slices"

	"github.com/highwater-log/highwater/replica/internal/live"
)

// auditNewLeader requires all that earlier leaders of the era committed.
func (p *process) auditNewLeader(r *live.Partition) {
	epoch, _ := r.Leadership()
	p.audit(r, p.readLog(r.Log()), func(_ int64, e entry) bool { return e.committedIn < epoch })
}

// auditCommitted requires all that lies below the replica's own high watermark.
func (p *process) auditCommitted(r *live.Partition) {
	l, log := p.ledgerOf(r), r.Log()
	if epoch, _ := r.Leadership(); l.eraOf(log.LastEpoch()) != l.eraOf(epoch) {
		return // Its log is still that of an earlier era.
	}
	highWatermark := log.HighWatermark()
	p.audit(r, p.readCommitted(r, 0), func(offset int64, _ entry) bool { return offset < highWatermark })
}

// audit compares a replica's records with the entries that it owes. Compaction
// may have taken any but the last of each key, and that one too if it is a
// tombstone and no value of the key is left.
func (p *process) audit(r *live.Partition, records []stored, owes func(offset int64, e entry) bool) {
	if p.unreadable {
		return
	}
	epoch, _ := r.Leadership()
	entries := p.ledgerOf(r).eraOf(epoch).entries
	var superseded [distinctKeys]bool
	for offset := int64(len(entries)) - 1; offset >= r.Log().StartOffset(); offset-- {
		e := entries[offset]
		for len(records) > 0 && records[len(records)-1].offset > offset {
			records = records[:len(records)-1]
		}
		if e.message == nil {
			continue
		}
		last := !superseded[e.key]
		superseded[e.key] = true
		switch present := len(records) > 0 && records[len(records)-1].offset == offset; {
		case !owes(offset, e):
		case present && records[len(records)-1].message != e.message:
			p.failf("broker %d has %v at offset %d of %v, where %v was committed", p.id, records[len(records)-1].message, offset, r.ID(), e.message)
		case present, p.settings.compact && !last:
		case !p.settings.compact || !e.tombstone:
			p.failf("broker %d has lost %v, committed at offset %d of %v", p.id, e.message, offset, r.ID())
		default:
			if s, ok := lastOfKey(records, e.key); ok && !s.tombstone {
				p.failf("broker %d yields %v from offset %d of %v, which offset %d deleted", p.id, s.message, s.offset, r.ID(), offset)
			}
		}
	}
}

func lastOfKey(records []stored, key int) (stored, bool) {
	for _, s := range slices.Backward(records) {
		if s.key == key {
			return s, true
		}
	}
	return stored{}, false
}

// auditFinally checks a settled partition.
func (l *ledger) auditFinally() {
	leader := l.node(l.previous.Leader)
	for _, id := range l.previous.Replicas {
		n := l.node(id)
		r := n.replica(l.index)
		n.process.audit(r, n.process.readCommitted(r, 0), func(int64, entry) bool { return true })
		l.compareLogs(leader, n)
	}
	for _, e := range l.eras {
		l.checkSequences(e)
	}
	l.checkUnreplicated()
}

// compareLogs covers the records of earlier eras, for which no entry answers.
func (l *ledger) compareLogs(leader, follower *node) {
	ours, theirs := leader.replica(l.index), follower.replica(l.index)
	from := max(ours.Log().StartOffset(), theirs.Log().StartOffset())
	a, b := leader.process.readCommitted(ours, from), follower.process.readCommitted(theirs, from)
	if l.settings.compact {
		a, b = atOffsetsOf(a, b), atOffsetsOf(b, a)
	}
	if !slices.Equal(a, b) {
		l.failf("the logs of t-%d differ from offset %d on:\nbroker %d: %v\nbroker %d: %v", l.index, from, leader.id, a, follower.id, b)
	}
}

func atOffsetsOf(records, others []stored) []stored {
	return slices.DeleteFunc(slices.Clone(records), func(s stored) bool {
		return !slices.ContainsFunc(others, func(other stored) bool { return other.offset == s.offset })
	})
}

// checkSequences requires each idempotent producer's records once and in order,
// for as long as the log still has its previous one to know it by.
func (l *ledger) checkSequences(e *era) {
	previous := map[int64]stored{}
	for offset, entry := range e.entries {
		if entry.message == nil || entry.batch.producerID < 0 {
			continue
		}
		before, ok := previous[entry.batch.producerID]
		if ok && before.timestamp >= entry.timestamp && before.offset >= l.deletable {
			l.failf("an idempotent producer's %v at offset %d of t-%d follows its %v at %d", entry.message, offset, l.index, before.message, before.offset)
		}
		previous[entry.batch.producerID] = stored{message: entry.message, offset: int64(offset)}
	}
}

// checkUnreplicated holds acks=1 to its promise: a record stays for as long as
// its leader does, and in any case if there is no other replica to elect.
func (l *ledger) checkUnreplicated() {
	final := l.eraOf(math.MaxInt32)
	for _, r := range l.unreplicated {
		if r.epoch != l.previous.LeaderEpoch && (l.settings.replicas > 1 || l.eraOf(r.epoch) != final) {
			continue
		}
		if m := r.batch.messages[0]; r.offset >= final.end() || final.entries[r.offset].message != m {
			l.failf("%v, acknowledged with acks=1 at offset %d of t-%d, is lost", m, r.offset, l.index)
		}
	}
}
