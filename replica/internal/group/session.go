package group

import (
	"bytes"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Identity is who a request says that it comes from.
type Identity struct {
	Group, Member string
	Generation    int32
}

// Sync asks for a member's assignment. The leader's brings everyone's.
type Sync struct {
	Identity
	ProtocolType, Protocol *string           // Checked unless nil.
	Assignments            map[string][]byte // By member. The shard copies what it keeps.
}

// Synced answers a Sync.
type Synced struct {
	ProtocolType, Protocol string
	Assignment             []byte
}

// Sync replies once the generation's assignment is committed, so that any later coordinator
// knows of it.
func (s *Shard) Sync(req Sync, now time.Time, reply func(Synced, error)) {
	g := s.groups[req.Group]
	m, err := g.current(req.Identity)
	switch {
	case err != nil:
		reply(Synced{}, err)
	case contradicts(req.ProtocolType, g.protocolType) || contradicts(req.Protocol, g.protocol):
		reply(Synced{}, kerr.InconsistentGroupProtocol)
	case g.state == PreparingRebalance:
		reply(Synced{}, kerr.RebalanceInProgress)
	case g.state == Stable:
		m.owesSync = false
		m.heardAt(now)
		reply(g.synced(m), nil)
	default:
		m.answerSync(Synced{}, kerr.RebalanceInProgress, now) // An earlier request that it gave up on.
		m.owesSync, m.syncing = false, reply
		if m.id == g.leader && !g.assigned {
			s.assign(g, req.Assignments, now)
		}
	}
}

func contradicts(claim *string, truth string) bool { return claim != nil && *claim != truth }

func (g *group) synced(m *member) Synced { return Synced{g.protocolType, g.protocol, m.assignment} }

func (s *Shard) assign(g *group, assignments map[string][]byte, now time.Time) {
	generation, growth := g.generation, 0
	stored := func(err error, now time.Time) {
		if s.groups[g.id] == g && g.state == CompletingRebalance && g.generation == generation {
			g.announce(err, now)
			s.settle(g, now)
		}
	}
	for _, m := range g.members {
		growth += len(assignments[m.id]) - len(m.assignment)
	}
	if err := s.usage.admitBytes(growth); err != nil {
		stored(err, now)
		return
	}
	for _, m := range g.members {
		m.assignment = bytes.Clone(assignments[m.id])
	}
	g.assigned = true
	s.account(g)
	s.write([]entry{g.entry()}, now, stored)
}

// announce gives members their assignments, or the reason why they must join again.
func (g *group) announce(err error, now time.Time) {
	if err != nil {
		for _, m := range g.members {
			m.answerSync(Synced{}, err, now)
		}
		g.rebalance(now)
		return
	}
	g.enter(Stable, now)
	for _, m := range g.members {
		m.answerSync(g.synced(m), nil, now)
	}
}

// Heartbeat renews a member's session, and tells it if it must join again.
func (s *Shard) Heartbeat(who Identity, now time.Time) error {
	g := s.groups[who.Group]
	m, err := g.current(who)
	if err != nil {
		return err
	}
	if m.heardAt(now); g.state == PreparingRebalance {
		return kerr.RebalanceInProgress
	}
	return nil
}

// Leave removes members in one step, and returns an error for each.
func (s *Shard) Leave(id string, members []string, now time.Time) []error {
	g, errs, leaving := s.groups[id], make([]error, len(members)), map[string]bool{}
	for i, member := range members {
		if leaving[member] || g == nil || (g.byID[member] == nil && g.invited[member].IsZero()) {
			errs[i] = kerr.UnknownMemberID
			continue
		}
		leaving[member] = true
		delete(g.invited, member)
	}
	if len(leaving) > 0 {
		if g.remove(now, func(m *member) bool { return leaving[m.id] }) {
			g.rebalance(now)
		}
		s.settle(g, now)
	}
	return errs
}
