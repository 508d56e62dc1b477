package group

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// The versions of Kafka's schemas that are written. A key's version tells what the record is.
const (
	offsetKeyVersion = 1
	groupKeyVersion  = 2

	offsetValueVersion = 4
	// expiringOffsetVersion is the only one with an expiry time. It has no topic id or leader epoch.
	expiringOffsetVersion = 1
	groupValueVersion     = 3
)

func (c offsetChange) entry() entry {
	key := kmsg.OffsetCommitKey{Version: offsetKeyVersion, Group: c.group, Topic: c.partition.Topic, Partition: c.partition.Index}
	e := entry{key: key.AppendTo(nil), change: &c}
	if o := c.to; o != nil {
		value := kmsg.OffsetCommitValue{
			Version: offsetValueVersion, Offset: o.Offset.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: o.Metadata,
			CommitTimestamp: o.committedAt.UnixMilli(), TopicID: o.topicID,
		}
		if !o.expiresAt.IsZero() {
			value.Version, value.ExpireTimestamp = expiringOffsetVersion, o.expiresAt.UnixMilli()
		}
		e.value = value.AppendTo(nil)
	}
	return e
}

func groupKey(id string) []byte {
	return (&kmsg.GroupMetadataKey{Version: groupKeyVersion, Group: id}).AppendTo(nil)
}

func (g *group) entry() entry {
	value := kmsg.GroupMetadataValue{
		Version: groupValueVersion, ProtocolType: g.protocolType, Generation: g.generation, CurrentStateTimestamp: g.since.UnixMilli(),
	}
	if len(g.members) > 0 {
		value.Protocol, value.Leader = &g.protocol, &g.leader
	}
	for _, m := range g.members {
		metadata, _ := m.metadata(g.protocol)
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{
			MemberID: m.id, ClientID: m.ClientID, ClientHost: m.ClientHost, Subscription: metadata, Assignment: m.assignment,
			RebalanceTimeoutMillis: int32(m.RebalanceTimeout.Milliseconds()), SessionTimeoutMillis: int32(m.SessionTimeout.Milliseconds()),
		})
	}
	return entry{key: groupKey(g.id), value: value.AppendTo(nil)}
}

// Replay applies the log's next batch, before Start. It keeps none of the batch's bytes.
func (s *Shard) Replay(batch record.Batch) error {
	if err := batch.Verify(); err != nil {
		return fmt.Errorf("the batch at offset %d: %w", batch.BaseOffset(), err)
	}
	if batch.IsControl() {
		return nil
	}
	for r, err := range batch.Records(math.MaxInt32) {
		if err == nil {
			err = s.replay(r)
		}
		if err != nil {
			return fmt.Errorf("a record of the batch at offset %d: %w", batch.BaseOffset(), err)
		}
	}
	return nil
}

// replay skips kinds of record that it does not know, as Kafka does.
func (s *Shard) replay(r record.Record) error {
	key := kbin.Reader{Src: r.Key}
	switch key.Int16() {
	case 0, offsetKeyVersion:
		return s.replayOffset(r)
	case groupKeyVersion:
		return s.replayGroup(r)
	}
	return nil
}

func (s *Shard) replayOffset(r record.Record) error {
	var key kmsg.OffsetCommitKey
	if err := key.ReadFrom(r.Key); err != nil {
		return err
	}
	change := offsetChange{group: key.Group, partition: Partition{key.Topic, key.Partition}}
	if r.Value != nil {
		var value kmsg.OffsetCommitValue
		if err := value.ReadFrom(r.Value); err != nil {
			return err
		}
		change.to = &storedOffset{
			Offset:  Offset{change.partition, value.Offset, value.LeaderEpoch, value.Metadata},
			topicID: value.TopicID, committedAt: time.UnixMilli(value.CommitTimestamp),
		}
		if value.Version < 3 {
			change.to.LeaderEpoch = -1
		}
		if value.Version == expiringOffsetVersion && value.ExpireTimestamp != -1 {
			change.to.expiresAt = time.UnixMilli(value.ExpireTimestamp)
		}
	}
	s.charge(s.written.apply(change))
	return nil
}

func (s *Shard) replayGroup(r record.Record) error {
	var key kmsg.GroupMetadataKey
	if err := key.ReadFrom(r.Key); err != nil {
		return err
	}
	if old := s.groups[key.Group]; old != nil {
		s.drop(old)
	}
	if r.Value == nil {
		return nil
	}
	var value kmsg.GroupMetadataValue
	if err := value.ReadFrom(r.Value); err != nil {
		return err
	}
	g := &group{id: key.Group, protocolType: value.ProtocolType, generation: value.Generation, since: time.UnixMilli(r.Timestamp)}
	if value.Protocol != nil && value.Leader != nil && len(value.Members) > 0 {
		g.state, g.protocol, g.leader = Stable, *value.Protocol, *value.Leader
		for _, stored := range value.Members {
			g.enrol(restoreMember(stored, g.protocol))
		}
	}
	s.add(g)
	return nil
}

func restoreMember(stored kmsg.GroupMetadataValueMember, protocol string) *member {
	return &member{id: stored.MemberID, assignment: bytes.Clone(stored.Assignment), Profile: Profile{
		ClientID: stored.ClientID, ClientHost: stored.ClientHost,
		SessionTimeout:   time.Duration(stored.SessionTimeoutMillis) * time.Millisecond,
		RebalanceTimeout: time.Duration(stored.RebalanceTimeoutMillis) * time.Millisecond,
		Protocols:        []Protocol{{protocol, bytes.Clone(stored.Subscription)}},
	}}
}
