package group

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Partition names what an offset is committed for.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) compare(q Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, q.Topic), cmp.Compare(p.Index, q.Index))
}

// Offset is a group's position in a partition.
type Offset struct {
	Partition
	Offset      int64
	LeaderEpoch int32
	Metadata    string
}

// storedOffset never changes, so both of a shard's tables can point to it.
type storedOffset struct {
	Offset
	topicID     [16]byte // Zero if its record had no room for one.
	committedAt time.Time
	expiresAt   time.Time // Zero unless the client chose a retention.
}

func (o *storedOffset) size() int {
	if o == nil {
		return 0
	}
	return offsetOverhead + len(o.Topic) + len(o.Metadata)
}

// offsetTable is by group, and holds no empty maps.
type offsetTable map[string]map[Partition]*storedOffset

// apply returns by how many bytes the table grew.
func (t offsetTable) apply(c offsetChange) (growth int) {
	offsets := t[c.group]
	growth = c.to.size() - offsets[c.partition].size()
	switch {
	case c.to == nil:
		if delete(offsets, c.partition); len(offsets) == 0 {
			delete(t, c.group)
		}
	case offsets == nil:
		t[c.group] = map[Partition]*storedOffset{c.partition: c.to}
	default:
		offsets[c.partition] = c.to
	}
	return growth
}

func (t offsetTable) partitions(group string) []Partition {
	return slices.SortedFunc(maps.Keys(t[group]), Partition.compare)
}

// Commit stores offsets. With a negative generation it needs no membership, if the group is empty.
type Commit struct {
	Identity
	Offsets []Offset
	// Retention takes the place of offsets.retention.minutes, unless it is nil.
	Retention *time.Duration
}

// Commit replies, with an error for each offset, when those that it accepts are committed.
// They are in one batch, so they last or are lost together.
func (s *Shard) Commit(req Commit, now time.Time, reply func([]error)) {
	refusal := s.checkCommitter(req.Identity, now)
	errs, growth, batchBytes := make([]error, len(req.Offsets)), 0, 0
	var accepted []*storedOffset
	for i, o := range req.Offsets {
		if errs[i] = cmp.Or(refusal, s.checkOffset(o)); errs[i] != nil {
			continue
		}
		stored := &storedOffset{Offset: o, committedAt: now}
		stored.topicID, _ = s.host.Topic(o.Topic)
		if req.Retention != nil {
			stored.expiresAt = now.Add(*req.Retention)
		}
		accepted = append(accepted, stored)
		growth += max(stored.size()-s.written[req.Group][o.Partition].size(), 0)
		batchBytes += len(req.Group) + len(o.Topic) + len(o.Metadata)
	}
	done := func(err error, _ time.Time) {
		if errors.Is(err, kerr.MessageTooLarge) {
			err = overLimit(kerr.InvalidCommitOffsetSize, "a commit must fit the offsets topic's max.message.bytes")
		}
		reply(orElse(errs, err))
	}
	// Every record repeats the group and topic, so a small request can stand for a huge batch.
	if err := cmp.Or(s.checkBatchSize(batchBytes), s.usage.admitBytes(growth)); err != nil || len(accepted) == 0 {
		done(err, now)
		return
	}
	entries := make([]entry, len(accepted))
	for i, o := range accepted {
		entries[i] = offsetChange{req.Group, o.Partition, o}.entry()
	}
	if s.write(entries, now, done) && s.groups[req.Group] == nil {
		s.add(&group{id: req.Group, since: now})
	}
}

// orElse gives err to the items that have no error of their own.
func orElse(errs []error, err error) []error {
	for i := range errs {
		errs[i] = cmp.Or(errs[i], err)
	}
	return errs
}

// checkCommitter also counts a member's commit as a heartbeat.
func (s *Shard) checkCommitter(who Identity, now time.Time) error {
	g := s.groups[who.Group]
	switch {
	case g == nil && who.Generation < 0:
		return s.usage.admitGroup(who.Group)
	case g == nil:
		return kerr.IllegalGeneration
	case g.state == Empty && who.Generation < 0:
		return nil
	}
	m, err := g.current(who)
	if err != nil {
		return err
	}
	if g.state == CompletingRebalance {
		return kerr.RebalanceInProgress
	}
	m.heardAt(now)
	return nil
}

func (s *Shard) checkOffset(o Offset) error {
	if most := min(s.cfg.MaxMetadataBytes, maxNameBytes); len(o.Metadata) > most {
		return kerr.OffsetMetadataTooLarge
	}
	return nil
}

// Fetch returns the committed offsets of the partitions, with -1 for those that have none.
func (s *Shard) Fetch(id string, partitions []Partition) []Offset {
	offsets := make([]Offset, len(partitions))
	for i, p := range partitions {
		if o := s.visible[id][p]; o != nil && s.topicExists(o) {
			offsets[i] = o.Offset
		} else {
			offsets[i] = NoOffset(p)
		}
	}
	return offsets
}

// NoOffset is the answer for a partition without a commit.
func NoOffset(p Partition) Offset { return Offset{Partition: p, Offset: -1, LeaderEpoch: -1} }

// FetchAll returns all of a group's committed offsets, by topic and partition.
func (s *Shard) FetchAll(id string) (offsets []Offset) {
	for _, p := range s.visible.partitions(id) {
		if o := s.visible[id][p]; s.topicExists(o) {
			offsets = append(offsets, o.Offset)
		}
	}
	return offsets
}

// topicExists is false for a namesake of the topic that o was committed for.
func (s *Shard) topicExists(o *storedOffset) bool {
	id, partitions := s.host.Topic(o.Topic)
	return partitions > 0 && (o.topicID == id || o.topicID == [16]byte{})
}
