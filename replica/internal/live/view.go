package live

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/isr"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// View is one version of the cluster's metadata, joined with this broker's
// settings and replicas. It never changes once published.
type View struct {
	Image *meta.Image
	// Config includes the dynamic settings in Image.
	Config config.Broker

	brokerEpoch int64
	topics      map[string]*Topic
	byID        map[meta.TopicID]*Topic
	sorted      []*Topic
	hosted      []*Partition
}

// Topic is a topic as one broker sees it.
type Topic struct {
	*meta.Topic
	Settings   *config.Topic
	partitions []*Partition // Nil where this broker has no replica.
}

// Key names a partition in a way that a recreated topic does not share.
type Key struct {
	Topic meta.TopicID
	Index int32
}

// Topic returns nil if there is no such topic.
func (v *View) Topic(name string) *Topic { return v.topics[name] }

// TopicByID returns nil if there is no such topic.
func (v *View) TopicByID(id meta.TopicID) *Topic { return v.byID[id] }

// Topics lists every topic in the cluster, by name.
func (v *View) Topics() []*Topic { return v.sorted }

// Hosted lists this broker's replicas, by topic and index.
func (v *View) Hosted() []*Partition { return v.hosted }

// Partition returns this broker's replica, or the error for a client that asks
// for it. t may be nil.
func (t *Topic) Partition(index int32) (*Partition, error) {
	switch {
	case t == nil || index < 0 || int(index) >= len(t.partitions):
		return nil, kerr.UnknownTopicOrPartition
	case t.partitions[index] == nil:
		return nil, kerr.NotLeaderForPartition
	}
	return t.partitions[index], nil
}

func (v *View) byKey(key Key) *Partition {
	p, _ := v.byID[key.Topic].Partition(key.Index)
	return p
}

// places reports whether the controller has put a replica of id on this broker.
func (v *View) places(id engine.PartitionID) bool {
	t := v.topics[id.Topic]
	return t != nil && int(id.Index) < len(t.Partitions) && slices.Contains(t.Partitions[id.Index].Replicas, v.Config.NodeID)
}

func (v *View) activeEpoch(broker int32) int64 {
	if b, ok := v.Image.Brokers[broker]; ok && !b.Fenced && !b.ShuttingDown {
		return b.Epoch
	}
	return isr.Unknown
}

// next derives the view of image, carrying over the replicas that stay.
func (v *View) next(image *meta.Image, brokerEpoch int64, log *slog.Logger) *View {
	next := &View{
		Image: image, Config: v.Config, brokerEpoch: brokerEpoch,
		topics: make(map[string]*Topic, len(image.Topics)),
		byID:   make(map[meta.TopicID]*Topic, len(image.Topics)),
	}
	self := v.Config.NodeID
	sameDefaults := slices.Equal(image.ClusterConfig, v.Image.ClusterConfig) &&
		slices.Equal(image.BrokerConfig[self], v.Image.BrokerConfig[self])
	if !sameDefaults {
		var err error
		if next.Config, err = v.Config.WithDynamic(image.ClusterConfig, image.BrokerConfig[self]); err != nil {
			// Stopping would leave no broker through which to undo the change.
			log.Warn("the cluster's dynamic settings conflict with this broker's", "cause", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(image.Topics)) {
		source := image.Topics[name]
		t := &Topic{Topic: source, partitions: make([]*Partition, len(source.Partitions))}
		old := v.byID[t.ID]
		if old != nil {
			copy(t.partitions, old.partitions)
		}
		if old != nil && sameDefaults && slices.Equal(old.Config, t.Config) {
			t.Settings = old.Settings
		} else {
			settings := next.Config.StoredTopic(t.Config)
			t.Settings = &settings
		}
		next.topics[name], next.byID[t.ID] = t, t
		next.sorted = append(next.sorted, t)
	}
	return next
}
