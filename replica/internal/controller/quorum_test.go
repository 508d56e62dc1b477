package controller

import (
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/raft"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

// compact snapshots the node and drops its log, as happens by itself after many entries.
func (n *node) compact() {
	r := n.server.raft.Load()
	settings := r.ReloadableConfig()
	settings.TrailingLogs = 1
	n.check(r.ReloadConfig(settings))
	n.check(r.Snapshot().Error())
}

func (n *node) awaitReplicated(version int64) {
	n.check(n.server.state.await(n.ctx, func() bool { return n.server.image.Version >= version }))
}

func TestMetadataAndProducerIDsSurviveASnapshotAndARestart(t *testing.T) {
	c := newCluster(t, "x").start()
	n := c.nodes[0]
	n.createTopic("a", 2, 1, config.Entry{Name: "retention.ms", Value: "5"})
	n.submit(meta.AllocateProducerIDs{Count: 1000})
	n.compact()
	if first := must(n.server.storage.log.FirstIndex()); first <= bootstrapped.Index {
		t.Errorf("the log still starts at %d", first)
	}
	before := n.createTopic("b", 1, 1)
	n.kill()
	c.start()
	if first := must(n.client.Submit(c.ctx, meta.AllocateProducerIDs{Count: 1})).FirstProducerID; first != 1000 {
		t.Errorf("producer ids resume at %d", first)
	}
	after := c.await("the partitions are back", ledWithout(-1))
	if after.ClusterID != before.ClusterID || after.Topics["b"].ID != before.Topics["b"].ID || !slices.Equal(after.Topics["a"].Config, before.Topics["a"].Config) {
		t.Error(cmp.Diff(before, after))
	}
}

func TestAWipedVoterRejoinsFromASnapshotAndCountsAgain(t *testing.T) {
	c := newCluster(t, "xxx").start()
	leader := c.active()
	leader.createTopic("a", 3, 3)
	leader.compact()
	wiped := c.except(leader)[0]
	wiped.wipe()
	c.start(wiped)
	wiped.awaitReplicated(wiped.createTopic("b", 1, 1).Version)
	leader.kill()
	if got := topicNames(wiped.createTopic("c", 1, 1)); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("topics %v", got)
	}
}

func TestAWipedVoterDoesNotHelpToElectOneThatMissedACommit(t *testing.T) {
	c := newCluster(t, "cccb").start()
	broker := c.nodes[3]
	holder := c.active()
	behind, wiped := c.except(holder)[0], c.except(holder)[1]
	behind.awaitReplicated(broker.createTopic("a", 1, 1).Version)
	behind.kill()
	broker.createTopic("b", 1, 1)
	holder.kill()
	wiped.wipe()

	c.start(behind, wiped)
	if _, ok := wiped.server.survey().floor(); ok {
		t.Error("the wiped voter would join without hearing from the only holder of the commit")
	}
	c.start(holder)
	if got := topicNames(broker.createTopic("c", 1, 1)); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("topics %v", got)
	}
}

func TestTheFloorStopsVotesInBothDirections(t *testing.T) {
	c := newCluster(t, "ccc").start()
	wiped := c.except(c.active())[0]
	other := c.except(wiped)[0]
	wiped.wipe()
	c.start(wiped)
	wiped.awaitReplicated(1)
	for wiped.server.raft.Load() == nil || other.server.raft.Load() == nil {
		if !pause(c.ctx, time.Millisecond) {
			t.Fatal("the voters never started")
		}
	}
	stale := &raft.RequestVoteRequest{LastLogTerm: bootstrapped.Term, LastLogIndex: bootstrapped.Index}
	for _, pair := range [][2]*node{{wiped, other}, {other, wiped}} {
		to := serverID(pair[1].cfg.NodeID)
		err := pair[0].server.transport.RequestVote(to, raft.ServerAddress(to), stale, &raft.RequestVoteResponse{})
		if err == nil || err.Error() != errBelowFloor.Error() {
			t.Errorf("node %d asked node %s: %v", pair[0].cfg.NodeID, to, err)
		}
	}
}

func TestAnElectionIsHastenedOnlyWhenNobodyLeads(t *testing.T) {
	follower := func(id, follows int32, index uint64) voterStatus {
		return voterStatus{ID: id, Joined: true, Follows: follows, Log: position{2, index}}
	}
	amnesiac := follower(1, -1, 5)
	amnesiac.Floor = position{2, 9}
	for name, test := range map[string]struct {
		answers []voterStatus
		gone    []int32
		want    int32 // 0 for nobody
	}{
		"the leader is gone":      {[]voterStatus{follower(1, 3, 5), follower(2, 3, 5)}, []int32{3}, 1},
		"the longer log stands":   {[]voterStatus{follower(1, 3, 5), follower(2, 3, 6)}, []int32{3}, 2},
		"the leader restarted":    {[]voterStatus{follower(1, 3, 5), follower(2, 3, 5), follower(3, -1, 5)}, nil, 1},
		"the leader is silent":    {[]voterStatus{follower(1, -1, 5), follower(2, 3, 5)}, nil, 0},
		"the leader answers":      {[]voterStatus{follower(1, -1, 5), follower(2, -1, 5), {ID: 3, Joined: true, Leading: true}}, nil, 0},
		"there is no majority":    {[]voterStatus{follower(1, 3, 5)}, []int32{2, 3}, 0},
		"the floor is not passed": {[]voterStatus{amnesiac, follower(2, -1, 6)}, []int32{3}, 0},
	} {
		if id, _ := (survey{voters: 3, answers: test.answers, gone: test.gone}).candidate(); id != test.want {
			t.Errorf("%s: candidate %d, want %d", name, id, test.want)
		}
	}
}

func TestAFolderIsRefusedToTheWrongOwner(t *testing.T) {
	c := newCluster(t, "x").start()
	n := c.nodes[0]
	refused := func(cfg config.Broker, reason string) {
		t.Helper()
		if _, err := StartServer(cfg, nil, c.logger()); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("want %q, got %v", reason, err)
		}
	}
	refused(n.cfg, "another process")
	n.kill()
	other := n.cfg
	other.Voters = append(slices.Clone(other.Voters), config.Voter{ID: 2})
	refused(other, "cannot change")
	other.NodeID = 2
	refused(other, "belongs to node 1")
	storage := must(openStorage(n.cfg, raftLogger(c.logger())))
	c.check(storage.log.Set([]byte(identityKey), []byte(`{"Format":2}`)))
	c.check(storage.log.Close())
	refused(n.cfg, "format 2")
}

func TestEveryCommandSurvivesTheLog(t *testing.T) {
	for name, kind := range commandKinds {
		command := reflect.Zero(kind.typ).Interface().(meta.Command)
		opened := must(must(seal(command)).open())
		if diff := cmp.Diff(command, opened); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestGarbageOnThePeerPortHarmsNothing(t *testing.T) {
	c := newCluster(t, "x").start()
	n := c.nodes[0]
	send := func(kind peer.Kind, data []byte) {
		conn := must(peer.Dial(c.ctx, n.cfg.PeerAdvertised, kind, 9))
		defer func() { _ = conn.Close() }()
		_, _ = conn.Write(data) // the server may hang up first
		_ = conn.CloseWrite()
		_, _ = io.Copy(io.Discard, conn)
	}
	random := rand.NewChaCha8([32]byte{1})
	for i := range 200 {
		noise := make([]byte, 256)
		_, _ = random.Read(noise)
		send(peer.Control, noise)
		noise[0] = byte(i % 5) // Raft's request types
		send(peer.Raft, noise)
	}
	for _, path := range []string{watchCall.path, registerCall.path, heartbeatCall.path, submitCall.path, shutdownCall.path} {
		for _, body := range []string{``, `[`, `{"Broker":-1,"Term":77}`, `{"Kind":"create-topic","Command":7}`, `{"Kind":"nonsense"}`} {
			send(peer.Control, fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: c\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body))
		}
	}
	if _, err := n.client.Submit(c.ctx, meta.Fence{Brokers: []meta.Member{{ID: 1, BrokerEpoch: n.client.Epoch()}}}); err == nil {
		t.Error("a broker was allowed to fence")
	}
	if _, err := n.client.Submit(c.ctx, meta.DeleteTopic{Name: strings.Repeat("a", maxRequestBytes)}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("an oversized command gave %v", err)
	}
	if im := n.createTopic("a", 1, 1); len(im.Brokers) != 1 || strings.Contains(c.logs.String(), "panic") {
		t.Errorf("brokers %v, logs %s", im.Brokers, c.logs.String())
	}
}
