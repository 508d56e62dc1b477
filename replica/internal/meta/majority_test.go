package meta

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

// newMajority starts brokers 1, 2 and 3, and t-0 on them under majority commit.
func newMajority(t *testing.T) *cluster {
	c := newCluster(t, "", "", "")
	c.do(CreateTopic{Name: "t", Assignment: [][]int32{{1, 2, 3}}, Config: setting(commitSetting, "majority")})
	return c
}

func TestAMajorityElectsItsLatestEpochNotItsLongestLog(t *testing.T) {
	c := newMajority(t)
	c.fence(1)
	c.report(2, 0, 90)
	c.expect(NoLeader, false)
	c.report(3, 1, 10)
	c.expect(3, false)
}

func TestAReplicaThatMayHaveLostRecordsIsNoWitness(t *testing.T) {
	for _, d := range []disk{crashed, wiped} {
		c := newMajority(t)
		c.restart(2, d)
		c.fence(1)
		c.report(2, -1, 0)
		c.report(3, 0, 5)
		c.expect(NoLeader, false)
		c.unfence(1)
		c.report(1, 0, 9)
		c.expect(1, false)
	}
}

func TestWithoutWitnessesTheBestOfAllLogsLeads(t *testing.T) {
	c := newMajority(t)
	for id := range int32(3) {
		c.restart(id+1, crashed)
	}
	c.report(1, 0, 5)
	c.report(2, 0, 5)
	c.expect(NoLeader, false)
	c.report(3, 0, 6)
	c.expect(3, true)
}

func TestAHandOverWaitsForThePreferredLeadersReport(t *testing.T) {
	for end, want := range map[int64]int32{7: 1, 6: 2} {
		c := newMajority(t)
		c.fence(1)
		c.report(2, 0, 5)
		c.report(3, 0, 4)
		c.unfence(1)
		c.do(c.proposal(1, 2, 3))
		c.do(ElectLeaders{Partitions: c.Misled()})
		c.report(2, 2, 8)
		c.report(3, 2, 7)
		c.expect(NoLeader, false)
		c.report(1, 2, end)
		c.expect(want, false)
	}
}

func TestTheCommitRuleCannotBeAltered(t *testing.T) {
	c := newMajority(t)
	c.refused(AlterConfig{Topic: "t", Set: setting(commitSetting, "isr")}, kerr.InvalidConfig)
	c.refused(AlterConfig{Topic: "t", Delete: []string{commitSetting}}, kerr.InvalidConfig)
	if c.do(AlterConfig{Topic: "t", Set: setting("retention.ms", "1"), Replace: true}); !c.Topics["t"].CommitsByMajority() {
		t.Error("replacing the other settings has changed the rule")
	}
	newPartition(t, 1).refused(AlterConfig{Topic: "t", Set: setting(commitSetting, "majority")}, kerr.InvalidConfig)
}

func TestAnEmptiedLogRanksInTheEpochThatItEndsIn(t *testing.T) {
	// Epoch 2 begins at 20, so a log of epoch 0 that goes further is a dead end.
	for _, test := range []struct {
		emptiedAt, otherEnd int64
		want                int32
	}{{15, 20, 1}, {25, 30, 3}} {
		c := newMajority(t)
		c.fence(1)
		c.report(2, 0, 20)
		c.report(3, 0, 15)
		c.unfence(1)
		c.fence(2)
		c.report(1, 0, test.otherEnd)
		c.report(3, -1, test.emptiedAt)
		c.expect(test.want, false)
	}
}
