package live

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/isr"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// Partition is this broker's replica of one partition.
type Partition struct {
	manager *Manager
	id      engine.PartitionID
	key     Key
	log     *engine.Log

	// role is written under mu and read without it, so that reads need no lock.
	role           atomic.Pointer[role]
	tombstoneFloor atomic.Int64
	// stuck is set when replication has failed here, until Tick tries again.
	stuck atomic.Bool
	// For Pace: the size of the latest records, and the high watermark from which waiting is worth trying.
	recordBytes, paceFrom atomic.Int64

	// mu is held for every change to the log, so a role never changes during one.
	mu        sync.Mutex
	watchers  map[Watcher]struct{}
	syncedEnd int64  // A lower bound, kept up for compacted topics only.
	cuts      int    // Truncations so far.
	failure   string // The last that was logged and is being retried.

	// While leading.
	leader  *isr.Leader
	cursors []*cursor
	waiting []waitingWrite // By end offset.
	batches []record.Batch // Scratch for Append, as are results.
	results []engine.Appended

	// While following.
	fetcher *Fetcher
}

// role is the part that the controller gave this replica. It is immutable.
type role struct {
	meta.Partition
	settings *config.Topic
	leading  bool
	retired  bool
	// epochStart is where the log ended when this broker was elected.
	epochStart int64
}

func (r *role) leadsAt(epoch int32) bool { return r.leading && r.LeaderEpoch == epoch }

// ID names the partition.
func (p *Partition) ID() engine.PartitionID { return p.id }

// Log is the replica's log, to read from and to compact.
func (p *Partition) Log() *engine.Log { return p.log }

// Settings are the topic's present settings.
func (p *Partition) Settings() *config.Topic { return p.role.Load().settings }

// Leadership returns the leader epoch, and whether this broker leads in it.
func (p *Partition) Leadership() (epoch int32, leading bool) {
	r := p.role.Load()
	return r.LeaderEpoch, r.leading
}

// TombstoneFloor is the offset from which tombstones must stay, because some
// replica may lack them.
func (p *Partition) TombstoneFloor() int64 { return p.tombstoneFloor.Load() }

// assign gives the replica its role in v.
func (p *Partition) assign(v *View, t *Topic, out *Outbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, old := p.manager.opts.Now(), p.role.Load()
	next := &role{Partition: t.Partitions[p.id.Index], settings: t.Settings}
	next.leading = next.Leader == v.Config.NodeID
	if old != nil && old.settings != next.settings {
		p.log.SetConfig(logConfig(next.settings, v.Config))
	}

	newEpoch := old == nil || old.LeaderEpoch != next.LeaderEpoch || old.Leader != next.Leader
	if newEpoch {
		p.resign(out)
	}
	switch {
	case next.leading && newEpoch:
		p.log.BeginEpoch(next.LeaderEpoch)
		p.leader = isr.NewLeader(v.Config.NodeID, next.Replicas, assignment(v, t, next), p.log.EndOffset(), p.log.HighWatermark(), now)
		p.manager.stats.Elections.Add(1)
	case next.leading:
		p.leader.Update(assignment(v, t, next), now)
		p.manager.stats.ISRShrinks.Add(countMissing(old.ISR, next.ISR))
		p.manager.stats.ISRExpansions.Add(countMissing(next.ISR, old.ISR))
	case newEpoch && next.Leader != meta.NoLeader:
		p.fetcher = p.manager.fetcherFor(next.Leader)
		p.fetcher.report(p)
	}
	if next.leading {
		next.epochStart = p.leader.EpochStart()
	}
	p.role.Store(next)
	if next.leading {
		p.markEpoch(now, out)
		p.advance(now, out)
		p.propose(now)
	}
	if newEpoch || old.PartitionEpoch != next.PartitionEpoch {
		p.notifyWatchers()
	}
}

func assignment(v *View, t *Topic, r *role) isr.Assignment {
	a := isr.Assignment{
		PartitionEpoch: r.PartitionEpoch, ISR: r.ISR, Abandoned: r.Abandoned, Rebuilding: r.Rebuilding,
		MaxLag:         v.Config.ReplicaLagTimeMax,
		MaxLagMessages: t.Settings.MaxLagMessages,
		ActiveEpoch:    v.activeEpoch,
	}
	if t.CommitsByMajority() {
		a.Rule, a.MinISR = isr.Majority{}, len(r.Replicas)/2+1
	} else {
		// Elections rest on the controller's figure, so never go below it.
		a.Rule, a.MinISR = isr.WholeISR{}, max(v.Image.MinISR(t.Topic), min(t.Settings.MinInsyncReplicas, len(r.Replicas)))
	}
	if t.Settings.Compact {
		// A shorter hold would abandon a replica between two of its fetches.
		a.MaxAbsence = max(v.Config.Cleaner.TombstoneHoldMax, a.MaxLag, time.Millisecond)
	}
	return a
}

func countMissing(these, among []int32) (n int64) {
	for _, id := range these {
		if !slices.Contains(among, id) {
			n++
		}
	}
	return n
}

// resign ends the role of a past leader epoch. Waiting writes fail even if this
// broker leads again, because another may have led in between.
func (p *Partition) resign(out *Outbox) {
	for _, w := range p.waiting {
		out.answer(w.waiter, -1, kerr.NotLeaderForPartition)
	}
	if p.fetcher != nil {
		p.fetcher.remove(p)
	}
	p.leader, p.cursors, p.waiting, p.fetcher = nil, nil, nil, nil
}

// retire ends the replica of a deleted topic.
func (p *Partition) retire(out *Outbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resign(out)
	last := *p.role.Load()
	last.leading, last.retired = false, true
	p.role.Store(&last)
	p.notifyWatchers()
}

// advance commits what the leader now may, and tells all whom it concerns.
func (p *Partition) advance(now time.Time, out *Outbox) {
	highWatermark := p.leader.Advance(p.log.AckableEnd(), now)
	if highWatermark > p.log.HighWatermark() {
		p.log.SetHighWatermark(highWatermark)
		p.notifyWatchers()
		out.touch(p.cursors)
	}
	committed := 0
	for committed < len(p.waiting) && p.waiting[committed].end <= highWatermark {
		out.answer(p.waiting[committed].waiter, p.waiting[committed].base, nil)
		p.manager.endStage(AwaitingReplicas, p.waiting[committed].since)
		committed++
	}
	p.waiting = slices.Delete(p.waiting, 0, committed)

	if floor := p.leader.TombstoneFloor(p.syncedEnd); floor != p.tombstoneFloor.Load() {
		p.tombstoneFloor.Store(floor)
		out.touch(p.cursors)
	}
}
