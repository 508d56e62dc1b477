// Package group decides the life of classic consumer groups and their committed offsets.
//
// A [Shard] holds the groups of one partition of the offsets topic, for one leader epoch. It reads
// no clock, takes no lock and starts no goroutine: time is an argument, and the log and the
// cluster's topics are behind [Host]. Its owner replays the log into it, calls Start, and from then
// on calls Advance whenever the high watermark moves or the time given by Due comes.
//
// A request that may have to wait takes a reply function, which is called exactly once, at once or
// from a later call. It must neither block nor call the shard. Errors wrap a *kerr.Error.
package group

import (
	"container/heap"
	"maps"
	"slices"
	"time"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/config"
)

// Host is what a shard needs of the broker around it.
type Host interface {
	// Append writes a batch, without waiting for it to be committed, and returns the log's new
	// end. After an error the batch is not in the log.
	Append(batch record.Batch) (end int64, err error)
	// MaxBatchBytes is the most that Append may be given.
	MaxBatchBytes() int
	// Topic describes a topic of the cluster. One that does not exist has no partitions.
	Topic(name string) (id [16]byte, partitions int)
	// Unique returns text that it has never returned before, on any broker.
	Unique() string
}

// Shard is the groups that one partition of the offsets topic holds.
type Shard struct {
	cfg   config.Groups
	host  Host
	usage *Usage

	groups map[string]*group
	// written reflects the whole log, and decides what is appended next. visible reflects the
	// committed part, and is what clients read.
	written, visible offsetTable
	journal          journal

	alarms    alarms
	nextSweep time.Time
	charged   int // To usage.
}

// NewShard returns a shard without groups. It counts towards usage until Close.
func NewShard(cfg config.Groups, host Host, usage *Usage) *Shard {
	return &Shard{cfg: cfg, host: host, usage: usage, groups: map[string]*group{}, written: offsetTable{}, visible: offsetTable{}}
}

// PartitionFor places a group as Kafka does, by Java's hash of its name.
func PartitionFor(id string, partitions int) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(id)) {
		hash = 31*hash + int32(unit)
	}
	return max(hash, -hash, 0) % int32(partitions) // The lowest hash has no opposite.
}

// Start ends the replay, all of which must be committed by now. Every member gets a full session
// in which to find its new coordinator.
func (s *Shard) Start(now time.Time) {
	for id, offsets := range s.written {
		s.visible[id] = maps.Clone(offsets)
		if s.groups[id] == nil {
			s.add(&group{id: id, since: now})
		}
	}
	for _, g := range s.sortedGroups() {
		for _, m := range g.members {
			m.heardAt(now)
		}
		s.settle(g, now)
	}
	s.nextSweep = now // Topics may have been deleted while nobody coordinated.
}

// Advance does all that follows from the high watermark and the time.
func (s *Shard) Advance(highWatermark int64, now time.Time) {
	s.finishWrites(highWatermark, now)
	for len(s.alarms) > 0 && reached(s.alarms[0].alarm, now) {
		s.settle(s.alarms[0], now)
	}
	if reached(s.nextSweep, now) {
		s.sweep(now)
	}
}

// Due is when Advance next has work to do, or zero for never.
func (s *Shard) Due() time.Time {
	due := s.journal.deadline()
	if len(s.alarms) > 0 {
		due = earliest(due, s.alarms[0].alarm)
	}
	if len(s.groups) > 0 {
		due = earliest(due, s.nextSweep)
	}
	return due
}

// Close sends all who wait to the next coordinator.
func (s *Shard) Close(now time.Time) {
	for _, g := range s.sortedGroups() {
		for _, m := range g.members {
			m.dismiss(kerr.NotCoordinator, now)
		}
		s.drop(g)
	}
	for _, w := range s.journal.pending[s.journal.overdue:] {
		w.done(kerr.NotCoordinator, now)
	}
	s.charge(-s.charged)
	*s = Shard{}
}

func (s *Shard) sortedGroups() []*group {
	sorted := make([]*group, 0, len(s.groups))
	for _, id := range slices.Sorted(maps.Keys(s.groups)) {
		sorted = append(sorted, s.groups[id])
	}
	return sorted
}

func (s *Shard) add(g *group) *group {
	s.groups[g.id] = g
	s.usage.groups[g.counted].Add(1)
	s.account(g)
	return g
}

func (s *Shard) drop(g *group) {
	delete(s.groups, g.id)
	s.usage.groups[g.counted].Add(-1)
	s.charge(-g.charged)
	s.alarms.set(g, time.Time{})
}

// settle follows every change to a group: it draws the consequences, and sets the group's alarm.
// Only a change that puts a deadline off may skip it, since an early alarm is harmless.
func (s *Shard) settle(g *group, now time.Time) {
	g.expire(now)
	if g.state == PreparingRebalance && g.joiningIsOver(now, s.cfg.InitialRebalanceDelay) {
		g.beginGeneration(now)
		s.usage.rebalances.Add(1)
		if g.state == Empty {
			// If this is lost, the next coordinator waits out the sessions of the last members.
			s.write([]entry{g.entry()}, now, func(error, time.Time) {})
		}
	}
	s.account(g)
	s.alarms.set(g, g.nextDeadline())
}

// A zero time is a deadline that never comes.
func reached(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// alarms is a heap of the groups that have a deadline.
type alarms []*group

func (a *alarms) set(g *group, at time.Time) {
	if !g.alarm.IsZero() {
		heap.Remove(a, g.alarmIndex)
	}
	if g.alarm = at; !at.IsZero() {
		heap.Push(a, g)
	}
}

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].alarm.Before(a[j].alarm) }

func (a alarms) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].alarmIndex, a[j].alarmIndex = i, j
}

func (a *alarms) Push(item any) {
	g := item.(*group)
	g.alarmIndex = len(*a)
	*a = append(*a, g)
}

func (a *alarms) Pop() any {
	last := len(*a) - 1
	g := (*a)[last]
	*a = slices.Delete(*a, last, last+1)
	return g
}
