package load

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/internal/await"
)

const (
	// A member learns of a rebalance from a heartbeat, so Java's 3 s would be most of each set-up.
	groupHeartbeat = 250 * time.Millisecond
	leaveTimeout   = 2 * time.Second
)

// group is one subscription to one topic, as a consumer group.
type group struct {
	views   []*view // by partition index
	members []*member
	// A member that has lost a partition may still be booking its records.
	feeding []sync.Mutex
}

type member struct {
	client *kgo.Client
	share  atomic.Pointer[share] // nil until it has joined
}

// share is what a member was assigned in one generation of its group.
type share struct {
	generation int32
	views      []*view
}

// consumeAsGroup reads the views, which are all of one topic's, until ctx ends.
// Reading begins once every member has its share, so set-up covers the joining.
func (t *trial) consumeAsGroup(ctx context.Context, name string, views []*view) {
	g := &group{views: views, feeding: make([]sync.Mutex, len(views))}
	// The clients outlast ctx a little, to leave the group rather than time out of it.
	lifetime, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	defer func() {
		defer time.AfterFunc(leaveTimeout, cutOff).Stop()
		_ = await.Each(g.members, func(m *member) error { m.client.Close(); return nil })
	}()
	for range t.spec.Consumers {
		m, err := t.join(lifetime, name, views)
		if err != nil {
			t.abort(err)
			return
		}
		g.members = append(g.members, m)
	}
	// Giving up before the set-up does lets the cause be named.
	patience := t.spec.Drain * 9 / 10
	joining, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !poll(joining, g.isStable) {
		if ctx.Err() == nil {
			t.abort(fmt.Errorf("a group of %d consumers did not form within %s", len(g.members), patience))
		}
		return
	}
	_ = await.Each(g.members, func(m *member) error {
		for ctx.Err() == nil {
			t.pollOnce(ctx, m.client, g.feed)
			t.holdBack(ctx, m.share.Load().views...)
		}
		return nil
	})
}

func (t *trial) join(ctx context.Context, name string, views []*view) (_ *member, err error) {
	m := &member{}
	topic := views[0].partition.topic
	m.client, err = t.newConsumer(
		kgo.WithContext(ctx), kgo.ConsumerGroup(name), kgo.ConsumeTopics(topic), kgo.HeartbeatInterval(groupHeartbeat),
		kgo.Balancers(kgo.RangeBalancer()), // Java's default
		kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, assigned map[string][]int32) {
			s := &share{}
			_, s.generation = client.GroupMetadata()
			for _, index := range assigned[topic] {
				if index >= 0 && int(index) < len(views) {
					s.views = append(s.views, views[index])
				}
			}
			m.share.Store(s)
		}),
	)
	return m, err
}

// isStable reports whether all members are in one generation, which covers every partition.
func (g *group) isStable() bool {
	first, assigned := g.members[0].share.Load(), 0
	for _, m := range g.members {
		s := m.share.Load()
		if first == nil || s == nil || s.generation != first.generation {
			return false
		}
		assigned += len(s.views)
	}
	return assigned == len(g.views)
}

func (g *group) feed(p kgo.FetchTopicPartition, now time.Duration) {
	if int(p.Partition) >= len(g.views) { // somebody else has added it
		return
	}
	g.feeding[p.Partition].Lock()
	defer g.feeding[p.Partition].Unlock()
	g.views[p.Partition].addFetched(p.Records, now)
}
