package group

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// State is a group's place in the cycle of a rebalance.
type State uint8

// The states, under Kafka's names.
const (
	Empty               State = iota // No members, though perhaps offsets.
	PreparingRebalance               // Waiting for members to join.
	CompletingRebalance              // Waiting for the leader's assignment to be committed.
	Stable
)

// States lists every state.
var States = [...]State{Empty, PreparingRebalance, CompletingRebalance, Stable}

func (s State) String() string {
	return [...]string{"Empty", "PreparingRebalance", "CompletingRebalance", "Stable"}[s]
}

type group struct {
	id           string
	state        State
	since        time.Time // Of the state.
	generation   int32
	protocolType string // Empty if the group has only ever stored offsets.
	protocol     string
	leader       string

	members []*member // Oldest first; none exactly when Empty, once settled.
	byID    map[string]*member
	// invited are ids that were handed out but have not joined, and when they lapse.
	invited map[string]time.Time

	// deadline ends the wait for joins while PreparingRebalance, and for syncs afterwards.
	deadline time.Time
	// gatherUntil is set while a group that was empty waits for more members, and is the
	// furthest that newcomers can push the deadline.
	gatherUntil time.Time
	newcomers   bool
	// assigned is set once this generation's assignment is in the log.
	assigned bool

	// The shard's bookkeeping.
	alarm      time.Time
	alarmIndex int
	charged    int
	counted    State
}

type member struct {
	id string
	Profile
	assignment []byte
	expires    time.Time
	owesSync   bool
	// A member's session does not run while it waits for one of these replies.
	joining func(Joined, error)
	syncing func(Synced, error)
}

func (m *member) size() int { return memberOverhead + len(m.id) + m.Profile.size() + len(m.assignment) }

func (m *member) heardAt(now time.Time) { m.expires = now.Add(m.SessionTimeout) }

func (m *member) sessionEnd() time.Time {
	if m.joining != nil || m.syncing != nil {
		return time.Time{}
	}
	return m.expires
}

func (m *member) answerJoin(joined Joined, err error, now time.Time) {
	if m.joining != nil {
		m.joining(joined, err)
		m.joining = nil
		m.heardAt(now)
	}
}

func (m *member) answerSync(synced Synced, err error, now time.Time) {
	if m.syncing != nil {
		m.syncing(synced, err)
		m.syncing = nil
		m.heardAt(now)
	}
}

// dismiss fails whatever the member waits for.
func (m *member) dismiss(err error, now time.Time) {
	m.answerJoin(Joined{}, err, now)
	m.answerSync(Synced{}, err, now)
}

func (g *group) enter(state State, now time.Time) { g.state, g.since = state, now }

func (g *group) enrol(m *member) {
	if g.byID == nil {
		g.byID = map[string]*member{}
	}
	g.members, g.byID[m.id] = append(g.members, m), m
	delete(g.invited, m.id)
}

// remove reports whether any member went.
func (g *group) remove(now time.Time, goes func(*member) bool) bool {
	before := len(g.members)
	g.members = slices.DeleteFunc(g.members, func(m *member) bool {
		if !goes(m) {
			return false
		}
		m.dismiss(kerr.UnknownMemberID, now)
		delete(g.byID, m.id)
		return true
	})
	return len(g.members) < before
}

// current finds a member of the present generation. g may be nil.
func (g *group) current(who Identity) (*member, error) {
	switch {
	case g == nil || g.byID[who.Member] == nil:
		return nil, kerr.UnknownMemberID
	case who.Generation != g.generation:
		return nil, kerr.IllegalGeneration
	}
	return g.byID[who.Member], nil
}

// expire removes those who have been silent for a session, or have not asked for their assignment.
func (g *group) expire(now time.Time) {
	maps.DeleteFunc(g.invited, func(_ string, lapses time.Time) bool { return reached(lapses, now) })
	syncIsOver := g.state != PreparingRebalance && reached(g.deadline, now)
	if syncIsOver {
		g.deadline = time.Time{}
	}
	if g.remove(now, func(m *member) bool { return reached(m.sessionEnd(), now) || (syncIsOver && m.owesSync) }) {
		g.rebalance(now)
	}
}

func (g *group) nextDeadline() time.Time {
	next := g.deadline
	for _, lapses := range g.invited {
		next = earliest(next, lapses)
	}
	for _, m := range g.members {
		next = earliest(next, m.sessionEnd())
	}
	return next
}
