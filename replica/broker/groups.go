package broker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/highwater-log/highwater/replica/internal/group"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// What one broker coordinates at most.
const (
	maxGroups     = 100_000
	maxGroupBytes = 256 << 20
)

var errStaticMembership = refuse(kerr.UnsupportedVersion, "highwater does not support static group membership; remove group.instance.id")

// coordinator serves the groups of those partitions of the offsets topic that this broker leads.
type coordinator struct {
	broker   *broker
	usage    group.Usage
	creation singleflight.Group // Of the offsets topic.
	warnings *rate.Limiter
	topics   map[string]*meta.Topic // As last applied.

	mu    sync.RWMutex
	terms map[int32]*term // By partition.
}

func newCoordinator(b *broker) *coordinator {
	return &coordinator{
		broker: b, usage: group.Usage{MaxGroups: maxGroups, MaxBytes: maxGroupBytes},
		warnings: rate.NewLimiter(rate.Every(10*time.Second), 5), terms: map[int32]*term{},
	}
}

// resign ends the terms that image ends. It comes before the replicas take their new roles, so
// that no term ever appends to, or trusts the high watermark of, a later leader epoch.
func (co *coordinator) resign(image *meta.Image) {
	co.mu.Lock()
	defer co.mu.Unlock()
	topic := image.Topics[offsetsTopic]
	for index, t := range co.terms {
		if topic == nil || topic.ID != t.topicID || topic.Partitions[index].LeaderEpoch != t.epoch {
			t.end()
			delete(co.terms, index)
		}
	}
}

// assume begins a term for each partition newly led, once the replicas have their roles.
func (co *coordinator) assume() {
	view := co.broker.replicas.View()
	topic, before := view.Topic(offsetsTopic), co.topics
	if co.topics = view.Image.Topics; topic == nil {
		return
	}
	if anyDeleted(before, co.topics) {
		for _, t := range co.currentTerms() {
			_ = t.do((*group.Shard).TopicsDeleted) // One that is loading looks anyway.
		}
	}
	co.mu.Lock()
	defer co.mu.Unlock()
	for index := range int32(len(topic.Partitions)) {
		p, err := topic.Partition(index)
		if err != nil || co.terms[index] != nil {
			continue
		}
		if epoch, leading := p.Leadership(); leading {
			co.terms[index] = co.beginTerm(p, topic.ID, epoch)
		}
	}
}

func anyDeleted(before, after map[string]*meta.Topic) bool {
	for name, t := range before {
		if after[name] == nil || after[name].ID != t.ID {
			return true
		}
	}
	return false
}

func (co *coordinator) currentTerms() []*term {
	co.mu.RLock()
	defer co.mu.RUnlock()
	return slices.Collect(maps.Values(co.terms))
}

// do runs step on the shard that holds a group, or returns why this broker cannot.
func (co *coordinator) do(id string, step func(*group.Shard, time.Time)) error {
	topic := co.broker.replicas.View().Topic(offsetsTopic)
	if topic == nil {
		return kerr.NotCoordinator
	}
	co.mu.RLock()
	t := co.terms[group.PartitionFor(id, len(topic.Partitions))]
	co.mu.RUnlock()
	if t == nil {
		return kerr.NotCoordinator
	}
	return t.do(step)
}

// awaitGroup is do for a step that may reply later. The shard bounds the wait.
func awaitGroup[T any](c *client, id string, step func(*group.Shard, time.Time, func(T, error))) (value T, err error) {
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	reply := func(value T, err error) { answered <- answer{value, err} }
	if err := c.groups.do(id, func(s *group.Shard, now time.Time) { step(s, now, reply) }); err != nil {
		return value, err
	}
	select {
	case a := <-answered:
		return a.value, a.err
	case <-c.conn.Context().Done():
		return value, context.Canceled
	}
}

// checkMember refuses what no request of a group's member may have.
func checkMember(id string, instance *string) error {
	switch {
	case id == "":
		return kerr.InvalidGroupID
	case instance != nil:
		return errStaticMembership
	}
	return nil
}

// code is errorCode for replies that have no room for a message. Where the code alone would
// leave the client's owner guessing, the reason goes to the broker's log.
func (co *coordinator) code(id string, err error) int16 {
	if (errors.Is(err, group.ErrLimit) || errors.Is(err, errStaticMembership)) && co.warnings.Allow() {
		co.broker.log.Warn("refused a request of a group", "group", id, "cause", err)
	}
	return errorCode(err)
}

// checkPartition is nil if the partition exists.
func (b *broker) checkPartition(p group.Partition) error {
	if t := b.replicas.View().Topic(p.Topic); t == nil || p.Index < 0 || int(p.Index) >= len(t.Partitions) {
		return kerr.UnknownTopicOrPartition
	}
	return nil
}
