package isr

import "time"

// Change asks the controller for a new ISR. One is pending at a time.
type Change struct {
	PartitionEpoch int32
	ISR            []Member
	Abandoned      []int32
}

// Member is a replica in a proposed ISR. A newcomer carries the epoch it fetched
// with, so that the controller refuses it if it has restarted since; the others
// carry Unknown.
type Member struct {
	ID          int32
	BrokerEpoch int64
}

// Answer is what became of a Change.
type Answer int8

const (
	// AwaitMetadata means accepted or outdated: newer metadata will say which.
	AwaitMetadata Answer = iota
	// Refused means that this attempt changed nothing.
	Refused
	// Lost means that the attempt may have been applied, or may yet be.
	Lost
)

type pendingChange struct {
	Change
	resend bool
	// inDoubt is set once an attempt has been lost.
	inDoubt bool
}

// Propose returns the change to send to the controller now, if there is one.
func (l *Leader) Propose(now time.Time) (Change, bool) {
	if p := l.pending; p != nil {
		resend := p.resend
		p.resend = false
		return p.Change, resend
	}
	if !l.wantsChange(now) {
		return Change{}, false
	}
	change := Change{PartitionEpoch: l.committed.PartitionEpoch, ISR: []Member{{l.self, Unknown}}}
	for i := range l.followers {
		switch f := &l.followers[i]; {
		case l.mayJoin(f, now):
			f.joining = true
			change.ISR = append(change.ISR, Member{f.id, f.BrokerEpoch})
		case l.mustLeave(f, now):
			f.silent = true
		case f.inISR:
			change.ISR = append(change.ISR, Member{f.id, Unknown})
		case l.shouldBeAbandoned(f, now):
			f.Empty = f.Empty && f.abandoned // Only a later fetch may take it back.
			change.Abandoned = append(change.Abandoned, f.id)
		}
	}
	l.pending = &pendingChange{Change: change}
	return change, true
}

// Answered takes the outcome of the change proposed at partitionEpoch.
func (l *Leader) Answered(partitionEpoch int32, answer Answer) {
	p := l.pending
	if p == nil || p.PartitionEpoch != partitionEpoch {
		return
	}
	switch {
	case answer == Lost:
		p.resend, p.inDoubt = true, true
	case answer == Refused && p.inDoubt:
		// The lost attempt could still be accepted. Joining followers go on
		// counting until a change of nothing has used up its partition epoch.
		p.Change, p.resend = l.unchanged(), true
	case answer == Refused:
		l.settle()
	}
}

func (l *Leader) unchanged() Change {
	change := Change{PartitionEpoch: l.committed.PartitionEpoch, Abandoned: l.committed.Abandoned}
	for _, id := range l.committed.ISR {
		change.ISR = append(change.ISR, Member{id, Unknown})
	}
	return change
}

func (l *Leader) settle() {
	l.pending = nil
	for i := range l.followers {
		l.followers[i].joining = false
	}
}

func (l *Leader) wantsChange(now time.Time) bool {
	for i := range l.followers {
		f := &l.followers[i]
		if l.mayJoin(f, now) || l.mustLeave(f, now) || l.shouldBeAbandoned(f, now) != f.abandoned {
			return true
		}
	}
	return false
}

// mayJoin requires a rebuilt log to be synced, or a power loss could take
// tombstones that no other replica still has.
func (l *Leader) mayJoin(f *follower, now time.Time) bool {
	copied := !f.rebuilding || f.SyncedEnd >= f.copyEnd
	return !f.inISR && f.eligible() && copied && !l.outrun(f) && l.committed.Rule.admits(l, f, now)
}

func (l *Leader) mustLeave(f *follower, now time.Time) bool {
	return f.inISR && !l.caughtUp(f, now)
}

// shouldBeAbandoned spares replicas while the ISR is below its minimum, since
// the controller then counts on them to hold every committed record.
func (l *Leader) shouldBeAbandoned(f *follower, now time.Time) bool {
	if f.abandoned {
		return !f.Empty
	}
	absence := l.committed.MaxAbsence
	return absence > 0 && !f.inISR && !l.belowMinISR() && now.Sub(f.lastSeen) > absence
}
