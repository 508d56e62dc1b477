// Package meta holds the controller's decisions: who is registered and fenced, where partitions
// live, and who leads them.
//
// The cluster's state is an immutable [Image], and [Apply] turns an image and a [Command] into the
// next one. Nothing here reads a clock or a random source, does I/O, or lets map order decide, so
// every node that applies the same commands holds the same image. What depends on time is decided
// by [Liveness], which is given the time and answers with commands.
package meta

import (
	"slices"

	"github.com/highwater-log/highwater/replica/config"
)

const (
	// NoLeader is the leader of a partition that is offline.
	NoLeader = -1
	// ClusterWide stands for all brokers in [AlterConfig].
	ClusterWide = -1
)

// TopicID tells a topic from an earlier one of the same name.
type TopicID = [16]byte

// Image is the cluster's metadata at one version. Nothing reachable from it may be changed:
// later images share whatever they leave alone, and an unchanged *Topic keeps its pointer.
type Image struct {
	Version        int64 // rises by one with every command that changes something
	ClusterID      string
	Defaults       Defaults // the active controller's
	Brokers        map[int32]Broker
	Topics         map[string]*Topic
	ClusterConfig  []config.Entry
	BrokerConfig   map[int32][]config.Entry
	NextProducerID int64
}

// Empty is the image of a cluster to which nothing has happened.
func Empty() *Image {
	return &Image{Brokers: map[int32]Broker{}, Topics: map[string]*Topic{}, BrokerConfig: map[int32][]config.Entry{}}
}

// Broker is the latest registration of a node id.
type Broker struct {
	ID            int32
	Epoch         int64 // the version that registered it
	Incarnation   [16]byte
	Rack          string
	ClientAddress string
	PeerAddress   string
	Defaults      Defaults
	Fenced        bool
	ShuttingDown  bool
	// ShutdownVersion took its leaderships away, if it is ShuttingDown.
	ShutdownVersion int64
}

// Active reports whether the broker is registered and may lead or be in an ISR.
func (im *Image) Active(id int32) bool {
	b, ok := im.Brokers[id]
	return ok && !b.Fenced && !b.ShuttingDown
}

// Topic is a topic's settings and partitions.
type Topic struct {
	Name       string
	ID         TopicID
	Version    int64 // of the image in which it last changed
	Config     []config.Entry
	Partitions []Partition
}

// Partition is the state of one partition. ISR, ELR and LastKnownELR are disjoint subsets of
// Replicas. The last two are empty while the ISR is at its minimum or above, and under
// majority commit.
type Partition struct {
	// Replicas starts with the preferred leader.
	Replicas []int32
	// ISR holds active brokers only. It holds the leader, and is empty when there is none.
	ISR []int32
	// ELR, the eligible leader replicas, left the ISR as it fell below its minimum or later. The
	// high watermark has not moved since, so they hold every committed record.
	ELR []int32 `json:",omitempty"`
	// LastKnownELR would be eligible, but have crashed since and may have lost unsynced records.
	LastKnownELR []int32 `json:",omitempty"`
	// LogEnds is what replicas have reported since the partition ran out of eligible leaders.
	LogEnds []LogEnd `json:",omitempty"`
	// Abandoned were absent for so long that tombstones are no longer held for them. They must
	// empty their logs before they fetch again.
	Abandoned []int32 `json:",omitempty"`
	// Rebuilding lost their disks, were abandoned or, under majority commit, were passed over by an
	// unclean election, and have not been in the ISR since. Other replicas may have dropped
	// tombstones that these lack.
	Rebuilding []int32 `json:",omitempty"`
	// Doubted, under majority commit, may have lost records that they acknowledged, and have not
	// been in the ISR since. They are no witnesses in an election.
	Doubted []int32 `json:",omitempty"`
	// EpochStarts, under majority commit, are the latest epochs that no later one began at or below.
	EpochStarts []EpochStart `json:",omitempty"`
	// HandingOver, under majority commit, makes the election under way favour the preferred leader.
	HandingOver bool `json:",omitempty"`

	Leader         int32
	LeaderEpoch    int32 // rises whenever Leader changes
	PartitionEpoch int32 // rises with every change
	// Unclean means that this leader was not known to hold every committed record when elected.
	Unclean bool `json:",omitempty"`
	// Recovered qualifies Unclean: this leader's log is at least as long as any in LastKnownELR,
	// so a committed record is gone only if all of those replicas lost it.
	Recovered bool `json:",omitempty"`
}

func (p *Partition) equal(q *Partition) bool {
	return p.Leader == q.Leader && p.PartitionEpoch == q.PartitionEpoch &&
		slices.Equal(p.ISR, q.ISR) && slices.Equal(p.ELR, q.ELR) &&
		slices.Equal(p.LastKnownELR, q.LastKnownELR) && slices.Equal(p.LogEnds, q.LogEnds) &&
		slices.Equal(p.Rebuilding, q.Rebuilding) && slices.Equal(p.Doubted, q.Doubted)
}

// PartitionRef names a partition.
type PartitionRef struct {
	Topic     string
	Partition int32
}

// find returns a nil topic if there is no such partition.
func (im *Image) find(name string, index int32) (*Topic, Partition) {
	t := im.Topics[name]
	if t == nil || index < 0 || int(index) >= len(t.Partitions) {
		return nil, Partition{}
	}
	return t, t.Partitions[index]
}

// without returns ids less those in gone, in order, and leaves both alone.
func without(ids []int32, gone ...int32) []int32 {
	return filter(ids, func(id int32) bool { return !slices.Contains(gone, id) })
}

// filter returns ids itself if all are kept, and nil if none is.
func filter(ids []int32, keep func(int32) bool) []int32 {
	if !slices.ContainsFunc(ids, func(id int32) bool { return !keep(id) }) {
		return ids
	}
	var kept []int32
	for _, id := range ids {
		if keep(id) {
			kept = append(kept, id)
		}
	}
	return kept
}

func hasDuplicates(ids []int32) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids)
}
