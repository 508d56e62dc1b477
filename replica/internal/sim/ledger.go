package sim

import (
	"cmp"
	"slices"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// ledger is what the cluster has promised about one partition.
type ledger struct {
	*cluster
	index    int32
	eras     []*era
	previous meta.Partition // In the last image.

	// damaged replicas may have lost records that they had acknowledged, and
	// have not been in sync since.
	damaged []int32
	// inSyncAs is the broker epoch at which each replica was last in sync.
	inSyncAs map[int32]int64
	// deletable is the highest log start that retention or an admin could have set.
	deletable int64
	// unreplicated are the acknowledgements given with acks=1.
	unreplicated []receipt
}

// An era is a run of leader epochs within which nothing committed may be lost.
// It answers for the records written in it, and most runs have only one.
type era struct {
	firstEpoch int32
	entries    []entry // By offset. The last is never blank.
	// latest is the highest end that a leader has given a consumer, in latestEpoch.
	latest      int64
	latestEpoch int32
}

// entry is a committed record, or blank if none is known at its offset.
type entry struct {
	*message
	committedIn int32 // A leader epoch.
}

type receipt struct {
	batch  *batch
	offset int64
	epoch  int32
}

func newLedger(c *cluster, index int32) *ledger {
	return &ledger{cluster: c, index: index, eras: []*era{{}}, inSyncAs: map[int32]int64{}}
}

func (c *cluster) ledgerOf(r *live.Partition) *ledger { return c.ledgers[r.ID().Index] }

func (l *ledger) eraOf(epoch int32) *era {
	i := len(l.eras) - 1
	for i > 0 && l.eras[i].firstEpoch > epoch {
		i--
	}
	return l.eras[i]
}

func (e *era) end() int64 { return int64(len(e.entries)) }

func (l *ledger) noteDamage(id int32) {
	if slices.Contains(l.previous.Replicas, id) && !slices.Contains(l.damaged, id) {
		l.damaged = append(l.damaged, id)
	}
}

func (l *ledger) allowDeletion(below int64) { l.deletable = max(l.deletable, below) }

// follow takes in each image as the controller commits it.
func (l *ledger) follow(image *meta.Image) {
	p := image.Topics[topic].Partitions[l.index]
	if p.LeaderEpoch != l.previous.LeaderEpoch && p.Leader != meta.NoLeader {
		l.summary.Elections++
		if l.excusesLoss(image) {
			l.tracef("t-%d may lose records in epoch %d; damaged replicas: %v", l.index, p.LeaderEpoch, l.damaged)
			l.summary.ExcusedElections++
			l.eras = append(l.eras, &era{firstEpoch: p.LeaderEpoch})
		}
	}
	if l.settings.majority || len(p.ISR) >= l.settings.minISR {
		l.damaged = slices.DeleteFunc(l.damaged, func(id int32) bool {
			return slices.Contains(p.ISR, id) && l.controller.isRegistered(l.node(id).process)
		})
	}
	l.noteWitnesses(image, p)
	l.previous = p
	l.checkElectable()
}

// excusesLoss is the whole promise. A committed record is on min.insync.replicas
// brokers, so an election may lose it only if that many have lost data, or if
// unclean election is on and no replica that was in sync is left. Under
// majority commit the record is on a majority, and an unclean election needs
// that no majority is active and has been in sync since it last started.
func (l *ledger) excusesLoss(image *meta.Image) bool {
	switch {
	case len(l.damaged) >= l.settings.minISR:
		return true
	case !l.settings.unclean:
		return false
	case l.settings.majority:
		return l.witnesses(image) < l.settings.minISR
	}
	return !slices.ContainsFunc(l.previous.ISR, image.Active)
}

func (l *ledger) witnesses(image *meta.Image) (n int) {
	for _, id := range l.previous.Replicas {
		if image.Active(id) && l.inSyncAs[id] == image.Brokers[id].Epoch {
			n++
		}
	}
	return n
}

// noteWitnesses forgets a replica that is abandoned or outvoted by an unclean election.
func (l *ledger) noteWitnesses(image *meta.Image, p meta.Partition) {
	if p.Unclean && p.LeaderEpoch != l.previous.LeaderEpoch {
		clear(l.inSyncAs)
	}
	for _, id := range p.Abandoned {
		delete(l.inSyncAs, id)
	}
	for _, id := range p.ISR {
		l.inSyncAs[id] = image.Brokers[id].Epoch
	}
}

// mayForgetProducers allows for a replica that was copied from a log whose
// batches had gone, and for an excused loss.
func (l *ledger) mayForgetProducers() bool {
	return len(l.eras) > 1 || l.settings.compact || l.deletable > 0
}

// commit notes that a broker in the given leader epoch called a record committed.
func (l *ledger) commit(m *message, offset int64, epoch int32) {
	e := l.eraOf(epoch)
	for e.end() <= offset {
		e.entries = append(e.entries, entry{})
	}
	switch known := e.entries[offset].message; known {
	case nil:
		e.entries[offset] = entry{m, epoch}
	case m:
	default:
		l.failf("offset %d of t-%d has two committed values: %v and %v", offset, l.index, known, m)
	}
}

func (l *ledger) noteAttempt(b *batch, epoch int32) {
	if b.era == nil {
		b.era = l.eraOf(epoch)
	}
	b.straddles = b.straddles || b.era != l.eraOf(epoch)
}

func (l *ledger) acknowledge(a *attempt, offset int64) {
	l.summary.Acknowledged += len(a.batch.messages)
	switch {
	case a.acks == acksOne:
		l.unreplicated = append(l.unreplicated, receipt{a.batch, offset, a.epoch})
	case !a.batch.straddles:
		for i, m := range a.batch.messages {
			l.commit(m, offset+int64(i), a.epoch)
		}
	}
}

// checkElectable requires that whoever the controller might elect has the whole
// committed log, so that a flaw shows without the failure that would exploit it.
func (l *ledger) checkElectable() {
	if l.settings.majority {
		l.checkVotes()
		return
	}
	p := &l.previous
	for _, id := range p.Replicas {
		n := l.node(id)
		if r := n.replica(l.index); r != nil && (slices.Contains(p.ISR, id) || slices.Contains(p.ELR, id)) {
			end, committed := r.Log().EndOffset(), l.eraOf(p.LeaderEpoch).end()
			if end < committed && l.controller.isRegistered(n.process) {
				l.failf("broker %d could be elected for t-%d, but its log ends at %d and %d records are committed", id, l.index, end, committed)
			}
		}
	}
}

// checkVotes requires that a log which lacks committed records ranks above too
// few intact ones to win an election by majority.
func (l *ledger) checkVotes() {
	if len(l.eras) > 1 {
		return
	}
	var intact []*engine.Log
	for _, id := range l.previous.Replicas {
		r := l.node(id).replica(l.index)
		if r != nil && r.Log().LastEpoch() >= 0 && !slices.Contains(l.damaged, id) && !slices.Contains(l.previous.Rebuilding, id) {
			intact = append(intact, r.Log())
		}
	}
	slices.SortFunc(intact, func(a, b *engine.Log) int {
		return cmp.Or(cmp.Compare(a.LastEpoch(), b.LastEpoch()), cmp.Compare(a.EndOffset(), b.EndOffset()))
	})
	for rank, log := range intact {
		if committed := l.eras[0].end(); rank+1 >= l.settings.minISR && log.EndOffset() < committed {
			l.failf("a log of t-%d that ends at %d in epoch %d could be elected, but %d records are committed", l.index, log.EndOffset(), log.LastEpoch(), committed)
		}
	}
}

// isWhole reports whether every replica is running and in sync.
func (l *ledger) isWhole() bool {
	return len(l.previous.ISR) == len(l.previous.Replicas) && !slices.ContainsFunc(l.previous.ISR, func(id int32) bool {
		p := l.node(id).process
		return p == nil || p.leaving || p.applied < l.controller.image.Version
	})
}

// unsettled reports whether some replica has yet to commit all of the leader's log.
func (l *ledger) unsettled() bool {
	if !l.isWhole() {
		return true
	}
	end := l.node(l.previous.Leader).replica(l.index).Log().EndOffset()
	return slices.ContainsFunc(l.previous.Replicas, func(id int32) bool {
		log := l.node(id).replica(l.index).Log()
		return log.HighWatermark() != end || log.EndOffset() != end
	})
}
