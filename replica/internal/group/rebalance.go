package group

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// rebalance asks every member to join again, unless that has been asked already.
func (g *group) rebalance(now time.Time) {
	if g.state == CompletingRebalance { // The generation's assignment never took effect.
		for _, m := range g.members {
			m.assignment = nil
		}
	}
	if g.state == PreparingRebalance {
		return
	}
	for _, m := range g.members {
		m.answerSync(Synced{}, kerr.RebalanceInProgress, now)
	}
	g.enter(PreparingRebalance, now)
	g.deadline = now.Add(g.rebalanceTimeout())
}

// gather begins the rebalance of a group that was empty. Members tend to start together, so it
// waits for others even though all that it knows of have joined.
func (g *group) gather(now time.Time, delay time.Duration) {
	g.enter(PreparingRebalance, now)
	g.deadline, g.gatherUntil, g.newcomers = now.Add(delay), now.Add(max(delay, g.rebalanceTimeout())), false
}

func (g *group) rebalanceTimeout() (longest time.Duration) {
	for _, m := range g.members {
		longest = max(longest, m.RebalanceTimeout)
	}
	return longest
}

// joiningIsOver prolongs the gathering by another delay if the last one brought newcomers.
func (g *group) joiningIsOver(now time.Time, delay time.Duration) bool {
	if g.gatherUntil.IsZero() {
		return reached(g.deadline, now) || (len(g.invited) == 0 && !slices.ContainsFunc(g.members, hasNotJoined))
	}
	if reached(g.deadline, now) && g.newcomers {
		g.deadline, g.newcomers = earliest(now.Add(delay), g.gatherUntil), false
	}
	return reached(g.deadline, now)
}

func hasNotJoined(m *member) bool { return m.joining == nil }

// beginGeneration goes on with those who have joined.
func (g *group) beginGeneration(now time.Time) {
	g.remove(now, hasNotJoined)
	g.generation++
	g.gatherUntil, g.assigned = time.Time{}, false
	if len(g.members) == 0 {
		g.enter(Empty, now)
		g.protocol, g.leader, g.deadline = "", "", time.Time{}
		return
	}
	g.enter(CompletingRebalance, now)
	g.protocol, g.leader, g.deadline = g.electProtocol(), g.members[0].id, now.Add(g.rebalanceTimeout())
	for _, m := range g.members {
		m.owesSync = true
		m.answerJoin(g.joined(m), nil, now)
	}
}

// electProtocol has each member vote for its favourite among the protocols that all support.
// The oldest member's order breaks a tie.
func (g *group) electProtocol() (winner string) {
	votes := map[string]int{}
	for _, p := range g.members[0].Protocols {
		if g.allSupport(p) {
			votes[p.Name] = 0
		}
	}
	for _, m := range g.members {
		for _, p := range m.Protocols {
			if _, common := votes[p.Name]; common {
				votes[p.Name]++
				break
			}
		}
	}
	most := 0
	for _, p := range g.members[0].Protocols {
		if votes[p.Name] > most {
			winner, most = p.Name, votes[p.Name]
		}
	}
	return winner
}

func (g *group) allSupport(p Protocol) bool {
	return !slices.ContainsFunc(g.members, func(m *member) bool {
		_, supported := m.metadata(p.Name)
		return !supported
	})
}

func (g *group) joined(m *member) Joined {
	joined := Joined{Member: m.id, Generation: g.generation, ProtocolType: g.protocolType, Protocol: g.protocol, Leader: g.leader}
	if m.id == g.leader {
		joined.Members = g.describeMembers()
	}
	return joined
}
