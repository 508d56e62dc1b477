package group

import (
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
)

// sweepPeriod is Kafka's default offsets.retention.check.interval.ms.
const sweepPeriod = 10 * time.Minute

// consumerProtocol is the one protocol type whose metadata a coordinator understands.
const consumerProtocol = "consumer"

// Delete removes an empty group and its offsets, and replies when that is committed.
func (s *Shard) Delete(id string, now time.Time, reply func(error)) {
	switch g := s.groups[id]; {
	case g == nil:
		reply(kerr.GroupIDNotFound)
	case g.state != Empty:
		reply(kerr.NonEmptyGroup)
	default:
		s.erase(g, s.written.partitions(id), true, now, func(err error, _ time.Time) { reply(err) })
	}
}

// DeleteOffsets removes the offsets of topics that the group does not read. It replies, when that
// is committed, with an error for each partition or with one for all.
func (s *Shard) DeleteOffsets(id string, partitions []Partition, now time.Time, reply func([]error, error)) {
	g := s.groups[id]
	switch {
	case g == nil:
		reply(nil, kerr.GroupIDNotFound)
		return
	case g.state != Empty && g.protocolType != consumerProtocol:
		reply(nil, kerr.NonEmptyGroup)
		return
	}
	errs, reads, seen := make([]error, len(partitions)), g.subscription(), map[Partition]bool{}
	var doomed []Partition
	for i, p := range partitions {
		if reads(p.Topic) {
			errs[i] = kerr.GroupSubscribedToTopic
		} else if s.written[id][p] != nil && !seen[p] {
			doomed, seen[p] = append(doomed, p), true
		}
	}
	s.erase(g, doomed, false, now, func(err error, _ time.Time) { reply(errs, err) })
}

// TopicsDeleted makes the next Advance remove the offsets of topics that no longer exist.
func (s *Shard) TopicsDeleted(now time.Time) { s.nextSweep = now }

// sweep removes what has outlived its use. What it cannot write is left for the next sweep.
func (s *Shard) sweep(now time.Time) {
	period := min(sweepPeriod, s.cfg.OffsetsRetention)
	s.nextSweep = now.Add(period)
	for _, g := range s.sortedGroups() {
		var doomed []Partition
		reads := g.subscription()
		for _, p := range s.written.partitions(g.id) {
			o := s.written[g.id][p]
			if !s.topicExists(o) || (!reads(p.Topic) && reached(g.expiry(o, s.cfg.OffsetsRetention), now)) {
				doomed = append(doomed, p)
			}
		}
		unused := g.state == Empty && len(g.invited) == 0 && len(doomed) == len(s.written[g.id]) && reached(g.since.Add(period), now)
		if unused || len(doomed) > 0 {
			s.erase(g, doomed, unused, now, func(error, time.Time) {})
		}
	}
}

// expiry is when an offset goes if its group does not read the topic, or zero for never.
func (g *group) expiry(o *storedOffset, retention time.Duration) time.Time {
	switch {
	case g.state != Empty && g.state != Stable:
		return time.Time{}
	case !o.expiresAt.IsZero():
		return o.expiresAt
	case g.state == Empty && g.protocolType != "" && g.since.After(o.committedAt):
		return g.since.Add(retention)
	}
	return o.committedAt.Add(retention)
}

// subscription tells which topics the members may be reading: all, if that cannot be known.
func (g *group) subscription() func(topic string) bool {
	topics := map[string]bool{}
	for _, m := range g.members {
		metadata, _ := m.metadata(g.protocol)
		// Every version of a subscription starts with these two fields.
		in := kbin.Reader{Src: metadata}
		in.Int16()
		for n := in.ArrayLen(); n > 0 && in.Ok(); n-- {
			topics[in.String()] = true
		}
		if !in.Ok() || g.protocolType != consumerProtocol {
			return func(string) bool { return true }
		}
	}
	return func(topic string) bool { return topics[topic] }
}

// erase writes tombstones for offsets and then, if whole, for the group, in as many batches as it
// takes. It calls done for the last, or for the first that fails.
func (s *Shard) erase(g *group, partitions []Partition, whole bool, now time.Time, done func(error, time.Time)) {
	var batch []entry
	size := 0
	add := func(e entry) bool {
		if size += e.maxSize(); len(batch) > 0 && s.checkBatchSize(size) != nil {
			if err := s.append(batch, now, func(error, time.Time) {}); err != nil {
				done(err, now)
				return false
			}
			batch, size = nil, e.maxSize()
		}
		batch = append(batch, e)
		return true
	}
	for _, p := range partitions {
		if !add(offsetChange{group: g.id, partition: p}.entry()) {
			return
		}
	}
	if whole && !add(entry{key: groupKey(g.id)}) {
		return
	}
	if s.write(batch, now, done) && whole {
		s.drop(g)
	}
}
