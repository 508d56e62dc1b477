// Package isr makes a partition leader's decisions: how far the high watermark
// may advance, and which followers belong among the in-sync replicas.
//
// It is pure. Time comes in as an argument, and there is no I/O and no lock.
package isr

import (
	"slices"
	"time"
)

// Unknown is the log end of a follower that has not fetched from this leader,
// and the broker epoch of one that may not join the ISR.
const Unknown = -1

// Assignment is what the controller has committed for a partition.
type Assignment struct {
	Rule           Rule
	PartitionEpoch int32
	ISR            []int32
	// Abandoned replicas no longer hold tombstones back, and must start over.
	Abandoned []int32
	// Rebuilding replicas have started over since they were last in sync.
	Rebuilding []int32
	// MinISR is at most the number of replicas. Under Majority it is a majority
	// of them, and only keeps replicas from being abandoned.
	MinISR int
	// MaxLag is how long a follower may trail before it leaves the ISR.
	MaxLag time.Duration
	// MaxLagMessages is how many offsets it may trail by. Zero is no limit.
	MaxLagMessages int64
	// MaxAbsence is how long tombstones are held for a silent replica. Zero
	// means that the partition is not compacted, so none are held.
	MaxAbsence time.Duration
	// ActiveEpoch gives a broker's epoch, or Unknown while it is fenced or
	// shutting down.
	ActiveEpoch func(broker int32) int64
}

// Leader is the state of one leader epoch of one partition.
type Leader struct {
	self       int32
	epochStart int64
	committed  Assignment
	followers  []follower
	pending    *pendingChange

	// highWatermark <= logEnd, and neither ever falls.
	highWatermark, logEnd int64
}

type follower struct {
	id int32

	// From the controller.
	inISR, abandoned, rebuilding bool
	activeEpoch                  int64

	// copyEnd is where the leader's log ended when the follower's was last seen
	// empty, or Unknown. No replica has dropped a tombstone above it.
	copyEnd int64
	// owedEnd is the high watermark when the follower's present process first
	// fetched. No earlier process of it has helped to commit anything above.
	owedEnd int64

	// joining is set from the proposal to admit the follower until its outcome
	// is certain.
	joining bool

	Progress
	lastFetch, lastCaughtUp time.Time
	leaderEndAtLastFetch    int64
	// lastSeen is the later of the last fetch and the last moment in the ISR.
	lastSeen time.Time
	// silent is set from the proposal to remove the follower until it fetches.
	// Otherwise its old position could readmit it under a frozen high watermark.
	silent bool
}

// Progress is what a fetch says about a follower whose log matches the leader's.
type Progress struct {
	BrokerEpoch int64
	LogStart    int64
	LogEnd      int64
	// SyncedEnd is how much of the log would survive a power loss.
	SyncedEnd int64
	Empty     bool
}

// NewLeader starts a leader epoch at logEnd.
func NewLeader(self int32, replicas []int32, a Assignment, logEnd, highWatermark int64, now time.Time) *Leader {
	l := &Leader{self: self, epochStart: logEnd, logEnd: logEnd, highWatermark: highWatermark}
	for _, id := range replicas {
		if id != self {
			l.followers = append(l.followers, follower{
				id: id, lastSeen: now, lastFetch: now, leaderEndAtLastFetch: logEnd, copyEnd: Unknown,
				Progress: Progress{BrokerEpoch: Unknown, LogEnd: Unknown},
			})
		}
	}
	l.Update(a, now)
	return l
}

// Update takes newer metadata of the same leader epoch. A new partition epoch
// settles the pending change: the controller can no longer accept it.
func (l *Leader) Update(a Assignment, now time.Time) {
	if a.PartitionEpoch != l.committed.PartitionEpoch {
		l.settle()
	}
	l.committed = a
	for i := range l.followers {
		f := &l.followers[i]
		inISR := slices.Contains(a.ISR, f.id)
		if inISR && !f.inISR {
			f.lastCaughtUp = now // A new member gets a whole period to catch up.
		}
		if f.inISR {
			f.lastSeen = now
		}
		f.inISR, f.abandoned, f.activeEpoch = inISR, slices.Contains(a.Abandoned, f.id), a.ActiveEpoch(f.id)
		f.rebuilding = a.MaxAbsence > 0 && slices.Contains(a.Rebuilding, f.id)
	}
}

// Appended notes that the leader's log now ends at logEnd. It reports whether
// that leaves an in-sync follower more than MaxLagMessages behind.
func (l *Leader) Appended(logEnd int64, now time.Time) (outrun bool) {
	for i := range l.followers {
		// Followers of an idle partition do not fetch it, yet were caught up until now.
		if f := &l.followers[i]; f.LogEnd == l.logEnd {
			f.lastCaughtUp = now
		}
	}
	l.logEnd = logEnd
	for i := range l.followers {
		f := &l.followers[i]
		outrun = outrun || f.inISR && l.outrun(f)
	}
	return outrun
}

// Fetched takes a fetch as the follower's acknowledgement. It reports false for
// a stranger, and for a process that a later one has replaced.
func (l *Leader) Fetched(id int32, p Progress, now time.Time) bool {
	f := l.follower(id)
	if f == nil || p.BrokerEpoch < max(f.BrokerEpoch, f.activeEpoch) {
		return false
	}
	switch {
	case p.LogEnd >= l.logEnd:
		f.lastCaughtUp = now
	case p.BrokerEpoch != f.BrokerEpoch && !f.inISR:
		f.lastCaughtUp = time.Time{} // What an earlier process held may be gone.
	case p.LogEnd >= f.leaderEndAtLastFetch && f.lastFetch.After(f.lastCaughtUp):
		f.lastCaughtUp = f.lastFetch
	}
	if p.BrokerEpoch != f.BrokerEpoch {
		f.owedEnd = l.highWatermark
	}
	if p.Empty {
		f.copyEnd = l.logEnd
	}
	f.Progress, f.silent = p, false
	f.lastSeen, f.lastFetch, f.leaderEndAtLastFetch = now, now, l.logEnd
	return true
}

// Advance raises the high watermark as far as is safe, and returns it.
// ackableEnd is the part of the leader's own log that may be acknowledged.
func (l *Leader) Advance(ackableEnd int64, now time.Time) int64 {
	l.highWatermark = max(l.highWatermark, min(ackableEnd, l.committed.Rule.commitPoint(l, now)))
	return l.highWatermark
}

// ShortOfReplicas reports whether acks=all writes must be refused.
func (l *Leader) ShortOfReplicas() bool { return l.committed.Rule.shortOfReplicas(l) }

// NeedsMarker reports whether the log's tail cannot commit until the leader
// appends a batch, which it must not leave to producers.
func (l *Leader) NeedsMarker() bool { return l.committed.Rule.needsMarker(l) }

func (l *Leader) belowMinISR() bool { return len(l.committed.ISR) < l.committed.MinISR }

// EpochStart is the log end at which this leader took over. Until the high
// watermark reaches it, an earlier leader may have shown a higher one.
func (l *Leader) EpochStart() int64 { return l.epochStart }

// Abandoned reports whether the replica must wait until tombstones are held for it again.
func (l *Leader) Abandoned(id int32) bool { return slices.Contains(l.committed.Abandoned, id) }

// MayBeInISR reports whether the controller has, or may have, admitted the follower.
func (l *Leader) MayBeInISR(id int32) bool {
	f := l.follower(id)
	return f != nil && (f.inISR || f.joining)
}

// MustStartOver reports whether the replica may hold a value whose tombstone this
// leader has dropped. A compacted log must be copied from one leader alone.
func (l *Leader) MustStartOver(id int32) bool {
	f := l.follower(id)
	return f != nil && (f.abandoned || f.rebuilding && f.copyEnd == Unknown && !f.joining)
}

// TombstoneFloor is the offset below which every replica holds the log durably,
// given that the leader does so up to syncedEnd.
func (l *Leader) TombstoneFloor(syncedEnd int64) int64 {
	floor := min(syncedEnd, l.highWatermark)
	for i := range l.followers {
		if f := &l.followers[i]; !f.abandoned {
			floor = min(floor, f.SyncedEnd)
		}
	}
	return floor
}

// MaxFollowerLag is how many offsets the slowest known follower trails by.
func (l *Leader) MaxFollowerLag() (lag int64) {
	for i := range l.followers {
		if end := l.followers[i].LogEnd; end != Unknown {
			lag = max(lag, l.logEnd-end)
		}
	}
	return lag
}

// LowWatermark is the lowest log start among the leader and the live followers.
func (l *Leader) LowWatermark(logStart int64) int64 {
	for i := range l.followers {
		if f := &l.followers[i]; f.activeEpoch != Unknown {
			logStart = min(logStart, f.LogStart)
		}
	}
	return logStart
}

// BestReader picks the most advanced in-sync follower that is near a consumer
// and whose log covers offset.
func (l *Leader) BestReader(offset int64, near func(id int32) bool) (id int32, ok bool) {
	bestEnd := int64(Unknown)
	for i := range l.followers {
		f := &l.followers[i]
		if f.inISR && f.LogStart <= offset && offset <= f.LogEnd && f.LogEnd > bestEnd && near(f.id) {
			id, ok, bestEnd = f.id, true, f.LogEnd
		}
	}
	return id, ok
}

func (l *Leader) follower(id int32) *follower {
	for i := range l.followers {
		if l.followers[i].id == id {
			return &l.followers[i]
		}
	}
	return nil
}

func (l *Leader) caughtUp(f *follower, now time.Time) bool {
	return f.LogEnd == l.logEnd || now.Sub(f.lastCaughtUp) <= l.committed.MaxLag && !l.outrun(f)
}

func (l *Leader) outrun(f *follower) bool {
	limit := l.committed.MaxLagMessages
	return limit > 0 && f.LogEnd != Unknown && l.logEnd-f.LogEnd > limit
}

func (f *follower) eligible() bool {
	return f.activeEpoch != Unknown && f.BrokerEpoch == f.activeEpoch && !f.abandoned && !f.silent
}
