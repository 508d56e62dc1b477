package isr

import (
	"slices"
	"time"
)

// Rule says when a record is committed: [WholeISR] or [Majority].
type Rule interface {
	// commitPoint is the offset below which the followers hold enough.
	commitPoint(l *Leader, now time.Time) int64
	// admits reports whether a follower holds enough to join the ISR.
	admits(l *Leader, f *follower, now time.Time) bool
	// shortOfReplicas reports whether too few replicas are left to commit.
	shortOfReplicas(l *Leader) bool
	// needsMarker reports whether the leader must write a batch of its own.
	needsMarker(l *Leader) bool
}

// WholeISR commits what every in-sync replica has, so that any of them may be elected.
type WholeISR struct{}

// A joining follower counts because the controller may already have admitted
// it, and could then elect it. One that is about to join counts so that it can.
func (WholeISR) commitPoint(l *Leader, now time.Time) int64 {
	if l.belowMinISR() {
		return l.highWatermark
	}
	point := l.logEnd
	for i := range l.followers {
		if f := &l.followers[i]; f.inISR || f.joining || (f.eligible() && l.caughtUp(f, now)) {
			point = min(point, f.LogEnd)
		}
	}
	return point
}

// The epoch's start matters too, because a new leader's high watermark can
// trail records that its predecessor committed.
func (WholeISR) admits(l *Leader, f *follower, _ time.Time) bool {
	return f.LogEnd >= max(l.highWatermark, l.epochStart)
}

func (WholeISR) shortOfReplicas(l *Leader) bool { return l.belowMinISR() }

func (WholeISR) needsMarker(*Leader) bool { return false }

// Majority commits what the leader and enough followers to make a majority
// have, whether or not they are in the ISR. Elections compare logs.
type Majority struct{}

// An earlier epoch's records on a majority could still lose an election to a log
// that ends in a later epoch, so they commit only with a batch of this one.
func (Majority) commitPoint(l *Leader, _ time.Time) int64 {
	ends := make([]int64, 0, 8)
	for i := range l.followers {
		if f := &l.followers[i]; !f.abandoned && !f.rebuilding { // Those may have to start over.
			ends = append(ends, f.LogEnd)
		}
	}
	slices.Sort(ends)
	if at := len(ends) - l.followersInMajority(); at >= 0 && ends[at] > l.epochStart {
		return ends[at]
	}
	return l.highWatermark
}

// Joining makes a replica a witness in elections again, so it must have all that
// its earlier processes helped to commit. The high watermark does not wait for it.
func (Majority) admits(l *Leader, f *follower, now time.Time) bool {
	return f.LogEnd >= max(f.owedEnd, l.epochStart) && l.caughtUp(f, now)
}

func (Majority) shortOfReplicas(l *Leader) bool {
	active := 0
	for i := range l.followers {
		if l.followers[i].activeEpoch != Unknown {
			active++
		}
	}
	return active < l.followersInMajority()
}

func (Majority) needsMarker(l *Leader) bool { return l.logEnd == l.epochStart && l.epochStart > 0 }

func (l *Leader) followersInMajority() int { return (len(l.followers) + 1) / 2 }
