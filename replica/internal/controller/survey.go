package controller

import (
	"cmp"
	"slices"
)

// voterStatus is a voter's answer to a survey.
type voterStatus struct {
	ID         int32
	Joined     bool // it has a Raft log
	Active     bool // it is the active controller
	Leading    bool
	Campaigner bool
	Term       uint64
	Follows    int32 // the leader that it knows of, or -1
	Log        position
	Floor      position
}

// demands is the shortest log that the voter would vote for.
func (v voterStatus) demands() position {
	if v.Log.reaches(v.Floor) {
		return v.Log
	}
	return v.Floor
}

// survey is what one voter has just learned of all of them, itself included.
type survey struct {
	voters  int
	answers []voterStatus // by id
	gone    []int32       // refused the connection
}

func (s survey) majority() int { return s.voters/2 + 1 }

// floor decides whether a voter with an empty disk may join, and with which vote floor.
//
// If a majority has never logged anything, the cluster is new. Otherwise the voter may once have
// helped to commit an entry. Any such entry is also on all the rest of some majority, so it waits
// to hear from enough others to be sure of meeting one of them.
func (s survey) floor() (floor position, ok bool) {
	for _, v := range s.answers {
		floor = slices.MaxFunc([]position{floor, v.demands()}, position.compare)
	}
	if bootstrapped.reaches(floor) {
		return position{}, len(s.answers) >= s.majority()
	}
	return floor, len(s.answers)-1 > s.voters-s.majority()
}

// candidate names the voter that should stand for election without waiting for Raft's timeout:
// the first that would win. There is none unless it is plain that nobody leads, so a leader that
// is merely silent is left to the timeout.
func (s survey) candidate() (id int32, ok bool) {
	for _, v := range s.answers {
		answered := slices.ContainsFunc(s.answers, func(w voterStatus) bool { return w.ID == v.Follows })
		if v.Leading || (v.Follows >= 0 && !answered && !slices.Contains(s.gone, v.Follows)) {
			return 0, false
		}
	}
	for _, v := range s.answers {
		votes := 0
		for _, w := range s.answers {
			if w.Joined && v.Log.reaches(w.demands()) {
				votes++
			}
		}
		// A campaigner cannot be hurried: Raft is already waiting out its election.
		if v.Joined && !v.Campaigner && v.Log.reaches(v.Floor) && votes >= s.majority() {
			return v.ID, true
		}
	}
	return 0, false
}

func (s survey) term() uint64 {
	return slices.MaxFunc(s.answers, func(a, b voterStatus) int { return cmp.Compare(a.Term, b.Term) }).Term
}
