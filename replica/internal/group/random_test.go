package group

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// crowd is clients that act in any order, under a log that stalls, refuses and changes hands.
type crowd struct {
	*rig
	seed    uint64
	random  *rand.Rand
	joins   []*answer[Joined]
	syncs   map[*answer[Synced]]Joined
	commits []*answer[[]error] // The nth commits offset n.
	// deletedAt is how many commits came before the last deletion.
	deletedAt int
}

func TestPromisesHoldUnderAnyOrderOfEvents(t *testing.T) {
	assigned := 0
	for seed := range uint64(200) {
		c := &crowd{rig: newRig(t), seed: seed, random: rand.New(rand.NewPCG(seed, 0)), syncs: map[*answer[Synced]]Joined{}}
		for range 200 {
			c.act()
			c.checkGroup()
			c.checkOffsets()
		}
		c.refusal = nil
		c.pass(3 * retention)
		c.replicate()
		c.wantGone()
		assigned += c.checkAnswers()
	}
	if assigned < 200 {
		t.Fatalf("only %d assignments were handed out", assigned)
	}
}

func (c *crowd) require(holds bool, promise string) {
	c.t.Helper()
	if !holds {
		c.t.Fatalf("seed %d: broken: %s", c.seed, promise)
	}
}

// someone is a recent answer to a join, of whatever kind.
func (c *crowd) someone() Joined {
	if len(c.joins) == 0 {
		return Joined{}
	}
	return c.joins[len(c.joins)-1-c.random.IntN(min(len(c.joins), 4))].value
}

func (c *crowd) act() {
	switch who, n := c.someone(), c.random.IntN(100); {
	case n < 6:
		c.converge()
	case n < 20:
		req := joinOf(who.Member, [][]string{{"a"}, {"a", "b"}, {"b", "a"}, {"b"}}[c.random.IntN(4)]...)
		req.NeedsID = n%2 == 0
		c.joins = append(c.joins, c.join(req))
	case n < 45:
		c.syncs[c.sync(who)] = who
	case n < 50:
		_ = c.Heartbeat(who.identity(), c.now)
	case n < 53:
		c.Leave("g", []string{who.Member}, c.now)
	case n < 68:
		c.commits = append(c.commits, c.commit([]Identity{outsider, who.identity()}[n%2], at("t", int64(len(c.commits)))))
	case n < 70:
		c.delete()
		c.deletedAt = len(c.commits)
	case n < 82:
		c.pass(time.Duration(c.random.Int64N(int64(session))))
	case n < 95:
		c.highWatermark = min(c.highWatermark+c.random.Int64N(4), int64(len(c.log)))
		c.Advance(c.highWatermark, c.now)
	case n < 98:
		c.refusal = []error{nil, nil, kerr.CoordinatorNotAvailable}[n%3]
	default:
		c.log = c.log[:c.highWatermark+c.random.Int64N(int64(len(c.log))-c.highWatermark+1)]
		c.failOver()
	}
}

// converge has every member do its part in a rebalance, which chance alone seldom manages.
func (c *crowd) converge() {
	d, _ := c.Describe("g")
	for _, m := range d.Members {
		c.joins = append(c.joins, c.join(joinOf(m.ID, "a", "b")))
	}
	c.pass(delay)
	for _, a := range c.joins[len(c.joins)-len(d.Members):] {
		c.syncs[c.sync(a.value)] = a.value
	}
}

func (c *crowd) checkGroup() {
	g := c.groups["g"]
	if g == nil {
		return
	}
	c.require((g.state == Empty) == (len(g.members) == 0) || !g.deadline.IsZero(), "a group without members becomes empty")
	c.require(len(g.members)+len(g.invited) <= c.cfg.MaxSize, "group.max.size")
	c.require(c.usage.Groups(g.state) == 1, "groups are counted by state")
	if g.state == Stable || g.state == CompletingRebalance {
		c.require(g.byID[g.leader] != nil && g.allSupport(Protocol{Name: g.protocol}), "a generation has a leader and a common protocol")
	}
}

func (c *crowd) checkOffsets() {
	successor := c.load(c.log[:c.highWatermark], &Usage{})
	c.require(slices.Equal(c.FetchAll("g"), successor.FetchAll("g")), "clients see exactly the committed log")
	if g, next := c.groups["g"], successor.groups["g"]; g != nil && g.state == Stable {
		c.require(next != nil && next.generation == g.generation && len(next.members) == len(g.members), "a stable generation is committed")
	}
	visible := c.Fetch("g", []Partition{{Topic: "t"}})[0].Offset
	for n := c.deletedAt; n < len(c.commits); n++ {
		c.require(c.commits[n].err != nil || visible >= int64(n), "an acknowledged commit lasts")
	}
}

func (c *crowd) checkAnswers() (assigned int) {
	for _, a := range c.joins {
		c.require(!errors.Is(a.err, errUnanswered), "every join is answered")
	}
	for _, a := range c.commits {
		c.require(!errors.Is(a.err, errUnanswered), "every commit is answered")
	}
	for a, who := range c.syncs {
		c.require(!errors.Is(a.err, errUnanswered), "every sync is answered")
		if len(a.value.Assignment) > 0 {
			assigned++
			c.require(string(a.value.Assignment) == who.Member, "a member gets its own assignment")
		}
	}
	return assigned
}
