package meta

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestFencingSpreadsLeadershipOverTheSurvivors(t *testing.T) {
	c := newCluster(t, "", "", "")
	c.do(CreateTopic{Name: "t", Partitions: 3000, ReplicationFactor: 3})
	version := c.Version
	c.fence(1)
	if leaders, _ := c.shares(); !slices.Equal(leaders, []int{0, 1500, 1500}) || c.Version != version+1 {
		t.Errorf("leaders %v after %d versions", leaders, c.Version-version)
	}
}

func TestALeaderEpochIsNeverSharedByTwoProcesses(t *testing.T) {
	c := newCluster(t, "")
	c.do(CreateTopic{Name: "t", Partitions: 1, ReplicationFactor: 1})
	for _, d := range []disk{clean, crashed, wiped} {
		before := c.partition().LeaderEpoch
		c.restart(1, d)
		c.expect(1, d != clean)
		if c.partition().LeaderEpoch <= before {
			t.Errorf("disk %d: the leader epoch stayed at %d", d, before)
		}
	}
}

func TestRegistrationIsRepeatableAndOldEpochsAreStale(t *testing.T) {
	c := newPartition(t, 1)
	old, again := c.member(1), c.registration(1, crashed)
	if first, second := c.do(again), c.do(again); first.BrokerEpoch != second.BrokerEpoch || first.Version != second.Version {
		t.Errorf("%+v, then %+v", first, second)
	}
	c.refused(Unfence{Broker: 1, BrokerEpoch: old.BrokerEpoch}, kerr.StaleBrokerEpoch)
	c.unfence(1)
	c.refused(Fence{Brokers: []Member{old}}, kerr.StaleBrokerEpoch)
	c.refused(BeginShutdown{Broker: 1, BrokerEpoch: old.BrokerEpoch}, kerr.StaleBrokerEpoch)
	c.refused(Register{Broker: 4, ClusterID: "other"}, kerr.InconsistentClusterID)
}

func TestAPartitionWaitsForItsLastInSyncReplica(t *testing.T) {
	c := newPartition(t, 1)
	c.do(c.proposal(1))
	c.fence(1)
	c.expect(NoLeader, false)
	c.restart(1, clean)
	c.expect(1, false)
}

func TestUncleanElectionHappensOnlyWhenAskedFor(t *testing.T) {
	on := setting(uncleanSetting, "true")
	for name, command := range map[string]Command{
		"topic":      AlterConfig{Topic: "t", Set: on},
		"cluster":    AlterConfig{Broker: ClusterWide, Set: on},
		"broker":     AlterConfig{Broker: 2, Set: on},
		"controller": Activate{Defaults: Defaults{UncleanLeaderElection: true}},
		"request":    ElectLeaders{Unclean: true, Partitions: []PartitionRef{{"t", 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newPartition(t, 1)
			c.do(c.proposal(1))
			c.fence(1)
			c.do(command)
			c.expect(2, true)
			if p := c.partition(); !slices.Equal(p.ISR, []int32{2}) || p.ELR != nil || p.Recovered {
				t.Errorf("%+v", p)
			}
		})
	}
}

func TestATopicCanForbidUncleanElection(t *testing.T) {
	c := newPartition(t, 1)
	c.do(AlterConfig{Topic: "t", Set: setting(uncleanSetting, "false")})
	c.do(AlterConfig{Broker: ClusterWide, Set: setting(uncleanSetting, "true")})
	c.do(c.proposal(1))
	c.fence(1)
	c.expect(NoLeader, false)
	c.do(AlterConfig{Topic: "t", Delete: []string{uncleanSetting}})
	c.expect(2, true)
}

func TestTheLastReplicaStandingCannotEraseAnEligibleOne(t *testing.T) {
	c := newPartition(t, 2)
	c.do(c.proposal(1, 2))
	c.fence(2)
	c.restart(1, crashed)
	c.expect(NoLeader, false)
	c.unfence(2)
	c.expect(2, false)
}

func TestLoweringMinISRKeepsOnlyEligibilityThatIsStillTrue(t *testing.T) {
	lower := AlterConfig{Topic: "t", Set: setting(minISRSetting, "1")}
	live := newPartition(t, 2)
	live.do(live.proposal(1))
	live.do(lower)
	live.fence(1)
	live.expect(NoLeader, false)

	offline := newPartition(t, 2)
	offline.fence(1, 2, 3)
	offline.do(lower)
	offline.unfence(3)
	offline.expect(3, false)
}

func TestWhenEveryEligibleReplicaCrashesTheLongestLogLeads(t *testing.T) {
	type log struct {
		epoch int32
		end   int64
	}
	for name, test := range map[string]struct {
		logs [3]log // 1 and 2 were eligible, and 3 was not
		want int32
	}{
		"more records":                        {[3]log{{4, 50}, {4, 90}, {3, 10}}, 2},
		"a later epoch":                       {[3]log{{5, 60}, {4, 90}, {3, 10}}, 1},
		"emptied by retention":                {[3]log{{4, 50}, {-1, 90}, {3, 10}}, 2},
		"an outsider that extends the best":   {[3]log{{4, 50}, {4, 60}, {4, 70}}, 3},
		"an outsider that may be a dead end":  {[3]log{{4, 50}, {4, 60}, {5, 70}}, 2},
		"beyond one that retention emptied":   {[3]log{{-1, 50}, {4, 90}, {3, 10}}, 2},
		"an outsider beyond an emptied log":   {[3]log{{4, 20}, {-1, 50}, {3, 90}}, 2},
		"an outsider with the only data left": {[3]log{{-1, 0}, {-1, 0}, {3, 10}}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			c := newPartition(t, 2)
			c.do(c.proposal(1, 2))
			c.restart(1, crashed)
			c.restart(2, crashed)
			for i, l := range test.logs {
				c.expect(NoLeader, false)
				c.report(int32(i+1), l.epoch, l.end)
			}
			c.expect(test.want, true)
		})
	}
}

func TestAWipedLastLeaderDoesNotEraseTheOthers(t *testing.T) {
	c := newPartition(t, 1)
	c.fence(2, 3)
	c.restart(1, wiped)
	c.report(1, -1, 0)
	c.unfence(2)
	c.report(2, 0, 40)
	c.expect(NoLeader, false)
	c.unfence(3)
	c.report(3, 0, 70)
	c.expect(3, true)
	if c.partition().Recovered {
		t.Error("the loss is passed off as a recovery")
	}
}

func TestAReportDoesNotOutliveItsProcessOrEpoch(t *testing.T) {
	c := newPartition(t, 2)
	c.fence(3)
	c.restart(1, crashed)
	c.restart(2, crashed)
	c.report(1, 0, 90)
	c.restart(1, crashed)
	c.report(2, 0, 50)
	c.expect(NoLeader, false)
	late := c.LogsWanted(1, func(string, int32) (int32, int64) { return 0, 10 })
	c.do(late)
	c.expect(2, true)
	c.restart(2, crashed)
	c.refused(late, kerr.FencedLeaderEpoch)
}

func TestAlterISRMakesKafkasChecks(t *testing.T) {
	c := newPartition(t, 1)
	c.do(c.proposal(1, 2))
	for want, spoil := range map[*kerr.Error]func(*AlterISR, *ISRChange){
		kerr.StaleBrokerEpoch:        func(a *AlterISR, _ *ISRChange) { a.BrokerEpoch-- },
		kerr.UnknownTopicOrPartition: func(_ *AlterISR, ch *ISRChange) { ch.Partition = -1 },
		kerr.UnknownTopicID:          func(_ *AlterISR, ch *ISRChange) { ch.TopicID[0]++ },
		kerr.FencedLeaderEpoch:       func(_ *AlterISR, ch *ISRChange) { ch.LeaderEpoch-- },
		kerr.InvalidUpdateVersion:    func(_ *AlterISR, ch *ISRChange) { ch.PartitionEpoch-- },
		kerr.InvalidRequest:          func(_ *AlterISR, ch *ISRChange) { ch.ISR = ch.ISR[1:] },
		kerr.IneligibleReplica:       func(_ *AlterISR, ch *ISRChange) { ch.ISR[2].BrokerEpoch = -1 },
	} {
		request := c.proposal(1, 2, 3)
		spoil(&request, &request.Changes[0])
		c.refused(request, want)
	}
	c.refused(c.proposal(1, 2, 2), kerr.InvalidRequest)
	c.fence(3)
	c.refused(c.proposal(1, 2, 3), kerr.IneligibleReplica)

	same := c.proposal(1, 2)
	same.Changes[0].ISR[1].BrokerEpoch = -1
	c.do(same)
	c.refused(same, kerr.InvalidUpdateVersion)
	if p := c.partition(); p.LeaderEpoch != 0 {
		t.Errorf("ISR changes raised the leader epoch: %+v", p)
	}
}

func TestADelayedExpansionCannotAdmitAWipedReplica(t *testing.T) {
	c := newPartition(t, 1)
	c.do(c.proposal(1))
	delayed := c.proposal(1, 2)
	c.restart(2, wiped)
	c.refused(delayed, kerr.InvalidUpdateVersion) // It is rebuilding now.

	delayed = c.proposal(1, 2)
	c.restart(2, wiped)
	c.refused(delayed, kerr.IneligibleReplica)
}

func TestAnAbandonedReplicaIsNeitherInSyncNorEligible(t *testing.T) {
	c := newPartition(t, 2)
	request := c.proposal(1, 2)
	request.Changes[0].Abandoned = []int32{2, 3}
	c.refused(request, kerr.IneligibleReplica)
	request.Changes[0].ISR = c.members([]int32{1})
	c.do(request)
	c.fence(1)
	c.expect(NoLeader, false)
	c.do(ElectLeaders{Unclean: true, Partitions: []PartitionRef{{"t", 0}}})
	if p := c.partition(); p.Leader != 2 || !slices.Equal(p.Abandoned, []int32{3}) {
		t.Errorf("%+v", p)
	}
}

func TestAWipedOrAbandonedReplicaIsRebuildingUntilItIsInSync(t *testing.T) {
	c := newPartition(t, 1)
	expect := func(want ...int32) {
		t.Helper()
		if got := c.partition().Rebuilding; !slices.Equal(got, want) {
			t.Fatalf("rebuilding %v, want %v", got, want)
		}
	}
	abandon := c.proposal(1)
	abandon.Changes[0].Abandoned = []int32{3}
	c.do(abandon)
	c.restart(2, wiped)
	expect(2, 3)
	c.do(c.proposal(1, 2))
	expect(3)
	c.do(c.proposal(1, 2, 3))
	expect()
}

func TestThePreferredLeaderReturnsOnceInSync(t *testing.T) {
	c := newPartition(t, 1)
	elect := ElectLeaders{Partitions: []PartitionRef{{"t", 0}}}
	c.refused(elect, kerr.ElectionNotNeeded)
	c.do(BeginShutdown{Broker: 1, BrokerEpoch: c.Brokers[1].Epoch})
	c.expect(2, false)
	c.refused(c.proposal(1, 2, 3), kerr.IneligibleReplica)
	c.restart(1, clean)
	c.refused(elect, kerr.PreferredLeaderNotAvailable)
	c.do(c.proposal(1, 2, 3))
	c.do(ElectLeaders{Partitions: c.Misled()})
	c.expect(1, false)

	c.refused(ElectLeaders{Partitions: []PartitionRef{{"t", 1}}}, kerr.UnknownTopicOrPartition)
	c.fence(1, 2, 3)
	elect.Unclean = true
	c.refused(elect, kerr.EligibleLeadersNotAvailable)
}

func BenchmarkFence3000Partitions(b *testing.B) {
	c := newCluster(b, "", "", "")
	c.do(CreateTopic{Name: "t", Partitions: 3000, ReplicationFactor: 3})
	for b.Loop() {
		Apply(c.Image, Fence{Brokers: []Member{c.member(1)}})
	}
}
