package isr

import (
	"slices"
	"testing"
	"time"
)

const (
	a, b, c = 1, 2, 3

	maxLag     = 10 * time.Second
	maxAbsence = time.Hour
)

// partition is a leader a with followers b and c, a clock and a controller.
type partition struct {
	*Leader
	t      *testing.T
	now    time.Time
	epochs map[int32]int64
}

func lead(t *testing.T, minISR int, logEnd, highWatermark int64, members ...int32) *partition {
	p := &partition{t: t, now: time.Unix(1e9, 0), epochs: map[int32]int64{a: 1, b: 1, c: 1}}
	assignment := Assignment{
		Rule: WholeISR{}, ISR: members, MinISR: minISR, MaxLag: maxLag, MaxAbsence: maxAbsence,
		ActiveEpoch: func(id int32) int64 { return p.epochs[id] },
	}
	p.Leader = NewLeader(a, []int32{a, b, c}, assignment, logEnd, highWatermark, p.now)
	return p
}

func (p *partition) pass(d time.Duration) { p.now = p.now.Add(d) }
func (p *partition) append(n int64)       { p.Appended(p.logEnd+n, p.now) }

func (p *partition) fetch(id int32, offset int64) {
	p.Fetched(id, Progress{BrokerEpoch: p.epochs[id], LogEnd: offset, SyncedEnd: offset, Empty: offset == 0}, p.now)
}

func (p *partition) commit(change Change) {
	next := p.committed
	next.PartitionEpoch, next.ISR, next.Abandoned = next.PartitionEpoch+1, members(change), change.Abandoned
	p.Update(next, p.now)
}

func members(change Change) (ids []int32) {
	for _, m := range change.ISR {
		ids = append(ids, m.ID)
	}
	return ids
}

func (p *partition) wantHighWatermark(want int64) {
	p.t.Helper()
	if got := p.Advance(p.logEnd, p.now); got != want {
		p.t.Fatalf("high watermark %d, want %d", got, want)
	}
}

// wantProposal with no members wants none.
func (p *partition) wantProposal(want ...int32) Change {
	p.t.Helper()
	change, ok := p.Propose(p.now)
	if ok != (len(want) > 0) || (ok && !slices.Equal(members(change), want)) {
		p.t.Fatalf("proposed %v (%t), want %v", members(change), ok, want)
	}
	return change
}

func TestCommitWaitsForTheWholeISRWhateverItsMinimum(t *testing.T) {
	for minISR := 1; minISR <= 3; minISR++ {
		p := lead(t, minISR, 0, 0, a, b, c)
		p.append(10)
		p.fetch(b, 10)
		p.wantHighWatermark(0)
		p.fetch(c, 4)
		p.wantHighWatermark(4)
	}
}

func TestTheLeadersOwnUnsyncedRecordsDoNotCommit(t *testing.T) {
	p := lead(t, 1, 10, 0, a)
	if got := p.Advance(6, p.now); got != 6 {
		t.Fatalf("high watermark %d, want 6", got)
	}
}

func TestTheHighWatermarkFreezesBelowTheMinimum(t *testing.T) {
	p := lead(t, 2, 5, 5, a)
	p.append(10)
	p.wantHighWatermark(5)
}

func TestALeavingFollowerCountsUntilTheControllerConfirms(t *testing.T) {
	p := lead(t, 2, 0, 0, a, b, c)
	p.append(10)
	p.pass(maxLag + 1)
	p.fetch(b, 10)
	change := p.wantProposal(a, b)
	p.wantProposal()
	p.wantHighWatermark(0)
	p.commit(change)
	p.wantHighWatermark(10)
}

func TestAJoiningFollowerCountsUntilItIsSurelyRefused(t *testing.T) {
	p := lead(t, 1, 10, 10, a)
	p.fetch(b, 10)
	change := p.wantProposal(a, b)
	p.append(5)
	p.pass(maxLag + 1)
	p.wantHighWatermark(10)
	p.Answered(change.PartitionEpoch, Refused)
	p.wantHighWatermark(15)
}

func TestARefusalDoesNotSettleAnEarlierLostAttempt(t *testing.T) {
	p := lead(t, 1, 10, 10, a)
	p.fetch(b, 10)
	change := p.wantProposal(a, b)
	p.append(5)
	p.pass(maxLag + 1)
	p.Answered(change.PartitionEpoch, Lost)
	p.wantProposal(a, b)
	p.Answered(change.PartitionEpoch, Refused)
	p.wantHighWatermark(10)
	p.commit(p.wantProposal(a))
	p.wantHighWatermark(15)
}

func TestAFollowerBelowTheEpochStartDoesNotJoin(t *testing.T) {
	p := lead(t, 1, 10, 4, a, b)
	p.fetch(c, 4)
	p.wantProposal()
	p.fetch(c, 10)
	p.wantProposal(a, b, c)
}

func TestARestartedFollowerMustFetchAgainToJoin(t *testing.T) {
	p := lead(t, 1, 10, 10, a)
	p.epochs[b] = 2
	p.Update(p.committed, p.now)
	if p.Fetched(b, Progress{BrokerEpoch: 1, LogEnd: 10}, p.now) {
		t.Fatal("a fetch from the earlier process counted")
	}
	p.wantProposal()
	p.fetch(b, 10)
	if change := p.wantProposal(a, b); change.ISR[1].BrokerEpoch != 2 {
		t.Fatalf("proposed %+v without the follower's epoch", change)
	}
}

func TestAFollowerThatAlwaysTrailsByOneFetchStaysInSync(t *testing.T) {
	p := lead(t, 1, 0, 0, a, b)
	for range 100 {
		reached := p.logEnd
		p.append(1)
		p.fetch(b, reached)
		p.pass(maxLag / 4)
		p.wantProposal()
	}
}

func TestAnIdlePartitionKeepsItsISREvenAtTheNextWrite(t *testing.T) {
	p := lead(t, 1, 10, 10, a, b)
	p.fetch(b, 10)
	p.pass(100 * maxLag)
	p.wantProposal()
	p.append(1)
	p.wantProposal()
}

func TestASilentFollowerDoesNotRejoinUnderAFrozenHighWatermark(t *testing.T) {
	p := lead(t, 2, 10, 10, a, b)
	p.fetch(b, 10)
	p.append(1)
	p.pass(maxLag + 1)
	p.commit(p.wantProposal(a))
	p.wantProposal()
	p.fetch(b, 10)
	p.wantProposal(a, b)
}

func TestTombstonesAreHeldForAnAbsentReplicaUntilItIsAbandoned(t *testing.T) {
	p := lead(t, 1, 10, 10, a, b)
	wantFloor := func(want int64) {
		t.Helper()
		if got := p.TombstoneFloor(10); got != want {
			t.Fatalf("tombstone floor %d, want %d", got, want)
		}
	}
	p.fetch(b, 10)
	wantFloor(0)
	p.fetch(c, 3)
	wantFloor(3)

	p.pass(maxAbsence + 1)
	change := p.wantProposal(a, b)
	wantFloor(3)
	p.commit(change)
	wantFloor(10)

	p.fetch(c, 10)
	p.wantProposal() // It has not emptied its log.
	p.fetch(c, 0)
	p.commit(p.wantProposal(a, b))
	wantFloor(0)
}

func TestABurstFlapsTheISROnlyUnderAMessageLimit(t *testing.T) {
	for _, limit := range []int64{0, 10} {
		p := lead(t, 1, 0, 0, a, b, c)
		p.committed.MaxLagMessages = limit
		p.fetch(b, 0)
		p.fetch(c, 0)
		if p.Appended(10, p.now) {
			t.Fatal("a follower at the limit is outrun")
		}
		p.fetch(b, 10)
		if outrun := p.Appended(11, p.now); outrun != (limit > 0) {
			t.Fatalf("outrun is %t under the limit %d", outrun, limit)
		}
		if limit == 0 {
			p.wantProposal()
			continue
		}
		p.commit(p.wantProposal(a, b))
		p.fetch(c, 0)
		p.wantProposal() // It has reached the high watermark, but is still too far behind.
		p.wantHighWatermark(10)
		p.fetch(c, 11)
		p.wantProposal(a, b, c)
	}
}

func TestAMajorityCommitsOnlyWithABatchOfItsOwnEpoch(t *testing.T) {
	p := lead(t, 2, 10, 4, a)
	p.committed.Rule = Majority{}
	p.fetch(b, 10)
	p.wantHighWatermark(4)
	if !p.NeedsMarker() || p.ShortOfReplicas() {
		t.Fatalf("needs a marker: %t; short of replicas: %t", p.NeedsMarker(), p.ShortOfReplicas())
	}
	p.append(5)
	p.fetch(c, 2)
	p.fetch(b, 11)
	p.wantHighWatermark(11)
	p.fetch(c, 15)
	p.wantHighWatermark(15)
}
