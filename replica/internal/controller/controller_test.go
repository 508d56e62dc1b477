package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

func TestAHealthyClusterSpreadsMetadataAndWarnsOfNothing(t *testing.T) {
	c := newCluster(t, "xxx").start()
	before := c.nodes[0].createTopic("a", 3, 3)
	after := c.nodes[0].createTopic("b", 3, 3)
	if before.Topics["a"] != after.Topics["a"] {
		t.Error("an unchanged topic lost its pointer on the wire")
	}
	c.state.Lock()
	defer c.state.Unlock()
	for _, n := range c.nodes {
		if n.image.Topics["b"] == nil || n.image.ClusterID == "" {
			t.Errorf("node %d is behind after AwaitEverywhere: %+v", n.cfg.NodeID, n.image)
		}
	}
	if logs := c.logs.String(); strings.Contains(logs, "fenced") || strings.Contains(logs, "ERROR") {
		t.Error(logs)
	}
}

func TestAMajorityOfVotersCanFormANewCluster(t *testing.T) {
	c := newCluster(t, "xxx")
	late := c.nodes[0]
	late.kill()
	c.start(c.except(late)...).nodes[1].createTopic("a", 1, 2)
	c.start(late).await("the topic is everywhere", func(im *meta.Image) bool { return im.Topics["a"] != nil })
}

func TestADeadBrokerIsFencedWithoutWaitingForItsSession(t *testing.T) {
	c := newCluster(t, "bbbc").start()
	c.nodes[1].createTopic("a", 6, 3)
	c.nodes[0].kill()
	c.await("its partitions have new leaders", ledWithout(1))
}

func TestANewControllerFencesTheDeadOne(t *testing.T) {
	c := newCluster(t, "xxx").start()
	c.nodes[0].createTopic("a", 6, 3)
	for range 3 {
		victim := c.active()
		victim.kill()
		c.await("the dead controller is fenced", func(im *meta.Image) bool { return im.Brokers[victim.cfg.NodeID].Fenced })
		c.start(victim).rejoinISRs(victim)
	}
}

// rejoinISRs does what the leaders would once n has caught up.
func (c *cluster) rejoinISRs(n *node) {
	c.t.Helper()
	im := c.await("the broker is unfenced", func(im *meta.Image) bool {
		return im.Brokers[n.cfg.NodeID].Epoch == n.client.Epoch() && im.Active(n.cfg.NodeID)
	})
	for _, topic := range im.Topics {
		for i, p := range topic.Partitions {
			change := meta.ISRChange{Topic: topic.Name, TopicID: topic.ID, Partition: int32(i), LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch}
			for _, id := range p.Replicas {
				change.ISR = append(change.ISR, meta.Member{ID: id, BrokerEpoch: im.Brokers[id].Epoch})
			}
			n.submit(meta.AlterISR{Broker: p.Leader, BrokerEpoch: im.Brokers[p.Leader].Epoch, Changes: []meta.ISRChange{change}})
		}
	}
}

func TestASilentBrokerIsFencedWhenItsSessionEnds(t *testing.T) {
	c := newCluster(t, "bbc", func(cfg *config.Broker) { cfg.SessionTimeout = time.Second }).start()
	silent := c.nodes[0]
	silent.client.Close() // its port stays open, so no probe can condemn it
	silent.client = nil
	c.await("it is fenced", func(im *meta.Image) bool { return im.Brokers[1].Fenced })
	if logs := c.logs.String(); strings.Contains(logs, "its process is gone") {
		t.Error(logs)
	}
}

func TestARestartThatOutrunsTheProbeDoesNotWaitOutTheSession(t *testing.T) {
	c := newCluster(t, "bbc").start()
	c.nodes[1].createTopic("a", 2, 2)
	n := c.nodes[0]
	old := n.client.Epoch()
	n.client.Close() // the port never closes
	c.start(n).await("the old process has left the ISRs", ledWithout(1))
	if n.client.Epoch() <= old {
		t.Errorf("epoch %d after %d", n.client.Epoch(), old)
	}
}

func TestABrokerIsUnfencedOnlyAfterItHasAppliedAnImage(t *testing.T) {
	c := newCluster(t, "bbc")
	slow, recovered := c.nodes[0], make(chan struct{})
	slow.beforeEach = func(*meta.Image) error { <-recovered; return nil }
	slow.launch()
	c.start(c.except(slow)...)
	c.check(slow.client.state.await(c.ctx, func() bool { return slow.client.epoch >= 0 }))
	if im := c.nodes[1].createTopic("a", 1, 1); !im.Brokers[1].Fenced {
		t.Error("unfenced during recovery")
	}
	close(recovered)
	c.check(slow.readyOrFailed())
}

func TestAFailedApplyStopsTheBroker(t *testing.T) {
	c := newCluster(t, "x")
	broken := errors.New("disk on fire")
	c.nodes[0].beforeEach = func(*meta.Image) error { return broken }
	c.nodes[0].launch()
	if err := c.nodes[0].readyOrFailed(); !errors.Is(err, broken) {
		t.Fatal(err)
	}
}

func TestASecondProcessCannotTakeALiveNodeID(t *testing.T) {
	c := newCluster(t, "x").start()
	epoch := c.nodes[0].client.Epoch()
	twin := c.addNode(1, 'b')
	twin.launch()
	if err := twin.readyOrFailed(); !errors.Is(err, kerr.DuplicateBrokerRegistration) {
		t.Fatal(err)
	}
	if im := c.nodes[0].createTopic("a", 1, 1); im.Brokers[1].Epoch != epoch {
		t.Error("the first process lost its registration")
	}
}

func TestAFolderOfAnotherClusterIsRefused(t *testing.T) {
	c := newCluster(t, "x").start()
	stranger := c.addNode(2, 'b')
	stranger.clusterID = "another"
	stranger.launch()
	if err := stranger.readyOrFailed(); !errors.Is(err, kerr.InconsistentClusterID) {
		t.Fatal(err)
	}
}

func TestStoppingHandsOverAndTheLastNodeDoesNotHang(t *testing.T) {
	c := newCluster(t, "xxx").start()
	c.nodes[0].createTopic("a", 6, 3)
	first := c.active()
	c.check(first.stop())
	rest := c.except(first)
	c.await("its partitions have moved", ledWithout(first.cfg.NodeID))
	c.check(rest[0].stop())
	if err := rest[1].stop(); !errors.Is(err, errNoQuorum) {
		t.Fatalf("the last node stopped with %v", err)
	}
	im := c.start().await("every partition is back", func(im *meta.Image) bool {
		return im.Brokers[rest[1].cfg.NodeID].Epoch == rest[1].client.Epoch() && ledWithout(-1)(im)
	})
	if slices.ContainsFunc(im.Topics["a"].Partitions, func(p meta.Partition) bool { return p.Unclean }) {
		t.Error("a clean restart caused an unclean election")
	}
}

func TestAfterEveryBrokerCrashesTheLongestLogLeads(t *testing.T) {
	c := newCluster(t, "xxx").start()
	c.nodes[0].createTopic("a", 3, 3, config.Entry{Name: "min.insync.replicas", Value: "3"})
	for i, n := range c.nodes {
		n.kill()
		n.endOffset = []int64{10, 30, 20}[i]
	}
	c.start().await("broker 2 leads everything", func(im *meta.Image) bool {
		return !slices.ContainsFunc(im.Topics["a"].Partitions, func(p meta.Partition) bool { return p.Leader != 2 || !p.Recovered })
	})
	for !strings.Contains(c.logs.String(), "may have been lost") {
		if !pause(c.ctx, time.Millisecond) {
			t.Fatal("the election was not logged")
		}
	}
}

func TestBrokersOwnSettingsCountWithADedicatedController(t *testing.T) {
	c := newCluster(t, "bbc")
	for _, n := range c.nodes[:2] {
		own, _, err := config.NewBroker([]config.Entry{{Name: "unclean.leader.election.enable", Value: "true"}, {Name: "min.insync.replicas", Value: "2"}})
		c.check(err)
		own.NodeID, own.IsController, own.Voters, own.PeerAdvertised = n.cfg.NodeID, false, n.cfg.Voters, n.cfg.PeerAdvertised
		n.cfg = own
	}
	im := c.start().nodes[0].createTopic("a", 1, 2)
	if got := im.MinISR(im.Topics["a"]); got != 2 {
		t.Errorf("min ISR %d", got)
	}
	c.nodes[0].kill()
	c.await("broker 2 is alone", ledWithout(1))
	c.nodes[1].kill()
	c.start(c.nodes[0]).await("the first to return leads", func(im *meta.Image) bool {
		p := im.Topics["a"].Partitions[0]
		return p.Leader == 1 && p.Unclean
	})
}

func TestPreferredLeadersReturnByThemselves(t *testing.T) {
	c := newCluster(t, "bbc", func(cfg *config.Broker) { cfg.LeaderImbalanceCheckInterval = 20 * time.Millisecond }).start()
	n := c.nodes[0]
	n.createTopic("a", 2, 2)
	c.check(n.stop())
	c.start(n).rejoinISRs(n)
	c.await("broker 1 leads again", func(im *meta.Image) bool { return im.Topics["a"].Partitions[0].Leader == 1 })
}

func TestSubmitWithoutAControllerEndsWithItsContext(t *testing.T) {
	c := newCluster(t, "bc")
	c.nodes[0].launch()
	ctx, cancel := context.WithTimeout(c.ctx, 20*time.Millisecond)
	defer cancel()
	if _, err := c.nodes[0].client.Submit(ctx, meta.AllocateProducerIDs{Count: 1}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}
