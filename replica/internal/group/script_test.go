package group

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestGroupsArePlacedByJavasHash(t *testing.T) {
	// Their hashes are 99162322, -862545276, the lowest int, and 0xD83D*31 + 0xDE00.
	for id, want := range map[string]int32{"hello": 22, "Hello World": 26, "polygenelubricants": 0, "😀": 49} {
		if got := PartitionFor(id, 50); got != want {
			t.Errorf("%q is on partition %d, want %d", id, got, want)
		}
	}
}

func TestANewGroupWaitsForLatecomersAndVotesOnItsProtocol(t *testing.T) {
	r := newRig(t)
	first := r.join(joinOf("", "rare", "range", "sticky"))
	r.pass(delay - 1)
	r.join(joinOf("", "sticky", "range"))
	last := r.join(joinOf("", "sticky", "range"))
	r.want(r.join(joinOf("", "rare")).err, kerr.InconsistentGroupProtocol)
	r.pass(delay)
	r.want(first.err, errUnanswered)
	r.pass(1)
	if j := first.value; j.Generation != 1 || j.Protocol != "sticky" || len(j.Members) != 3 || last.value.Members != nil || last.value.Leader != j.Member {
		t.Fatalf("the leader got %+v, and a follower %+v", j, last.value)
	}
}

func TestIDsHandedOutCountTowardsTheSizeUntilTheyLapse(t *testing.T) {
	r, req := newRig(t), joinOf("", "range")
	req.NeedsID = true
	var invited *answer[Joined]
	for range r.cfg.MaxSize {
		invited = r.join(req)
		r.want(invited.err, kerr.MemberIDRequired)
	}
	r.want(r.join(req).err, kerr.GroupMaxSizeReached)
	joined := r.join(joinOf(invited.value.Member, "range"))
	r.pass(session)
	r.want(joined.err, nil)
	r.want(r.join(req).err, kerr.MemberIDRequired)
}

func TestAMemberGoesWhenItMissesADeadline(t *testing.T) {
	heartbeats := func(r *rig, d time.Duration, members ...Joined) {
		for range d / time.Second {
			for _, m := range members {
				_ = r.Heartbeat(m.identity(), r.now)
			}
			r.pass(time.Second)
		}
	}
	t.Run("session", func(t *testing.T) {
		r := newRig(t)
		leader, follower := r.pair()
		heartbeats(r, session, follower)
		r.want(r.Heartbeat(leader.identity(), r.now), kerr.UnknownMemberID)
		r.want(r.Heartbeat(follower.identity(), r.now), kerr.RebalanceInProgress)
	})
	t.Run("join", func(t *testing.T) {
		r := newRig(t)
		leader, follower := r.pair()
		rejoined := r.join(joinOf(leader.Member, "range"))
		heartbeats(r, rebalance, follower)
		r.want(rejoined.err, nil)
		r.want(r.Heartbeat(follower.identity(), r.now), kerr.UnknownMemberID)
	})
	t.Run("sync", func(t *testing.T) {
		r := newRig(t)
		leader, follower := r.join(joinOf("", "range")), r.join(joinOf("", "range"))
		r.pass(2 * delay)
		synced := r.sync(follower.value)
		heartbeats(r, rebalance, leader.value)
		r.want(synced.err, kerr.RebalanceInProgress)
		r.want(r.Heartbeat(leader.value.identity(), r.now), kerr.UnknownMemberID)
	})
}

func TestAFollowerStartsARebalanceOnlyByChangingItsMetadata(t *testing.T) {
	r := newRig(t)
	leader, follower := r.pair()
	req := joinOf(follower.Member, "range")
	r.want(r.join(req).err, nil)
	r.want(r.Heartbeat(leader.identity(), r.now), nil)

	req.Protocols[0].Metadata = []byte("owns less") // As a cooperative member does after revoking.
	rejoined := r.join(req)
	r.want(r.Heartbeat(leader.identity(), r.now), kerr.RebalanceInProgress)
	last := r.commit(leader.identity(), at("t", 1))
	r.replicate()
	r.want(last.err, nil)
	r.join(joinOf(leader.Member, "range"))
	r.want(r.commit(leader.identity(), at("t", 2)).err, kerr.IllegalGeneration)
	r.want(r.commit(rejoined.value.identity(), at("t", 2)).err, kerr.RebalanceInProgress)
	r.want(r.commit(outsider, at("t", 2)).err, kerr.UnknownMemberID)
}

func TestACommitShowsOnlyOnceCommittedEvenAfterItsTimeout(t *testing.T) {
	r := newRig(t)
	late := r.commit(outsider, at("t", 7))
	r.want(late.err, errUnanswered)
	r.pass(commitTimeout)
	r.want(late.err, kerr.CoordinatorNotAvailable)
	r.wantOffset("t", -1)
	r.replicate()
	r.wantOffset("t", 7)
}

func TestMembersCarryOnUnderTheNextCoordinator(t *testing.T) {
	r := newRig(t)
	_, follower := r.pair()
	waiting := r.commit(follower.identity(), at("t", 7))
	r.now = r.now.Add(time.Minute)
	r.failOver()
	r.want(waiting.err, kerr.NotCoordinator)
	r.pass(session - 1)
	r.want(r.Heartbeat(follower.identity(), r.now), nil)
	if got := r.sync(follower).value.Assignment; string(got) != follower.Member {
		t.Fatalf("the assignment is %q", got)
	}
}

func TestOffsetsExpireOnceNobodyReadsTheirTopic(t *testing.T) {
	r, req := newRig(t), joinOf("", "range")
	req.SessionTimeout = 10 * retention
	member := r.join(req)
	r.pass(delay)
	r.sync(member.value)
	r.replicate()
	r.commit(member.value.identity(), at("t", 1), at("u", 2))
	r.pass(2 * retention)
	r.replicate()
	r.wantOffset("u", -1)
	r.want(r.delete().err, kerr.NonEmptyGroup)

	r.want(r.Leave("g", []string{member.value.Member}, r.now)[0], nil)
	r.pass(retention / 2)
	r.failOver()
	r.pass(retention/2 - 1)
	r.replicate()
	r.wantOffset("t", 1)
	r.pass(sweepPeriod + 1)
	r.replicate()
	r.wantOffset("t", -1)
	r.wantGone()
}

func TestARecreatedTopicInheritsNoOffsets(t *testing.T) {
	r := newRig(t)
	r.commit(outsider, at("t", 1), at("u", 2))
	r.topics["t"] = [16]byte{9}
	r.failOver()
	r.wantOffset("t", -1)
	r.wantOffset("u", 2)
	if r.pass(0); len(r.written["g"]) != 1 {
		t.Fatalf("the log still holds %v", r.written["g"])
	}
}

func TestBatchesStayWithinTheLimit(t *testing.T) {
	r := newRig(t)
	var all []Offset
	for index := range int32(100) {
		all = append(all, Offset{Partition: Partition{"t", index}})
		r.commit(outsider, all[index])
	}
	r.want(r.commit(outsider, all...).err, kerr.InvalidCommitOffsetSize)
	deleted := r.delete()
	r.failOver()
	r.want(deleted.err, kerr.NotCoordinator)
	r.wantGone()
}

func TestAFullCoordinatorRefusesOnlyGrowth(t *testing.T) {
	r := newRig(t)
	r.want(r.commit(outsider, Offset{Metadata: strings.Repeat("x", 101)}).err, kerr.OffsetMetadataTooLarge)
	for _, id := range []string{"g", "h", "i", "j"} {
		r.commit(Identity{Group: id, Generation: -1}, at("t", 1))
	}
	r.want(r.commit(Identity{Group: "k", Generation: -1}, at("t", 1)).err, ErrLimit)
	r.usage.MaxBytes = r.usage.Bytes()
	r.want(r.commit(outsider, at("u", 1)).err, kerr.PolicyViolation)
	r.want(r.join(joinOf("", "range")).err, kerr.PolicyViolation)
	r.commit(outsider, at("t", 2))
	r.replicate()
	r.wantOffset("t", 2)
}
