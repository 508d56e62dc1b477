package inject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/bench/internal/fault"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	// lookTimeout bounds the wait for a broker that a fault has just silenced.
	lookTimeout   = 500 * time.Millisecond
	surveyTimeout = 5 * time.Second
	// maxChanges bounds the time line. Past it, changes are only counted.
	maxChanges = 10_000
)

// partition is one broker's view of a partition.
type partition struct {
	topic        string
	index, epoch int32
	fault.Partition
}

func (p partition) String() string { return fmt.Sprintf("partition %d of %s", p.index, p.topic) }

// survey is the partitions of some topics, in order.
type survey []partition

func (s survey) first() partition {
	if len(s) == 0 {
		return partition{Partition: fault.Partition{Leader: -1}}
	}
	return s[0]
}

func (s survey) replicas() (ids []int32) {
	for _, p := range s {
		ids = append(ids, without(p.Replicas, ids)...)
	}
	return ids
}

func (s survey) sameLeaders(other survey) bool {
	return slices.EqualFunc(s, other, func(a, b partition) bool { return a.Leader == b.Leader && a.epoch == b.epoch })
}

// ask asks one broker, once.
func (in *Injector) ask(ctx context.Context, broker int32, topics []string, timeout time.Duration) (s survey, err error) {
	if broker == 0 {
		return nil, errors.New("no broker can answer")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, in.client.SeedBrokers()[broker-1])
	if err != nil {
		return nil, fmt.Errorf("node %d does not answer: %w", broker, err)
	}
	for _, t := range response.Topics {
		name := *cmp.Or(t.Topic, new(string))
		if len(t.Partitions) == 0 {
			return nil, fmt.Errorf("topic %s no longer exists", name)
		}
		for _, p := range t.Partitions {
			slices.Sort(p.ISR)
			s = append(s, partition{name, p.Partition, p.LeaderEpoch, fault.Partition{Leader: p.Leader, Replicas: p.Replicas, InSync: p.ISR}})
		}
	}
	slices.SortFunc(s, func(a, b partition) int {
		return cmp.Or(strings.Compare(a.topic, b.topic), cmp.Compare(a.index, b.index))
	})
	return s, nil
}

// witness returns the broker that is likeliest to know the present, or 0 if none
// can answer. It keeps to the one that last did, since another's view may be older.
func (in *Injector) witness() int32 {
	paused, isolated, slowed := in.under(fault.Pause), in.under(fault.Isolate), in.under(fault.Stutter, fault.Delay)
	in.mu.Lock()
	defer in.mu.Unlock()
	brokers := slices.Clone(in.seen.answered)
	for _, n := range in.nodes {
		if n.IsBroker && !slices.Contains(brokers, n.ID) {
			brokers = append(brokers, n.ID)
		}
	}
	able := without(without(brokers, in.down), paused)
	linked := without(able, isolated)
	return slices.Concat(without(linked, slowed), linked, able, []int32{0})[0]
}

func (in *Injector) look(ctx context.Context) {
	broker, asked := in.witness(), time.Now()
	s, err := in.ask(ctx, broker, in.topics[:1], lookTimeout)
	in.mu.Lock()
	defer in.mu.Unlock()
	if err != nil || len(s) == 0 {
		return
	}
	if !slices.Contains(in.seen.answered, broker) {
		in.seen.answered = append(in.seen.answered, broker)
	}
	in.seen.note(asked, s, !in.opened.IsZero())
}

// watched is what has been seen of a topic.
type watched struct {
	answered     []int32 // the brokers, in the order in which they first did
	asked        time.Time
	changes      []change // of partition 0
	alwaysInSync []int32

	shrinks, expansions int
}

type change struct {
	at time.Time
	partition
}

// note takes a survey that was asked for at a time, unless it is older than what is known.
func (w *watched) note(asked time.Time, s survey, counts bool) {
	now, last := change{asked, s.first()}, len(w.changes)-1
	if last >= 0 && (asked.Before(w.asked) || now.epoch < w.changes[last].epoch) {
		return
	}
	w.asked = asked
	if last < 0 || !counts {
		w.alwaysInSync = now.InSync
	}
	for _, p := range s {
		w.alwaysInSync = without(w.alwaysInSync, without(w.alwaysInSync, p.InSync))
	}
	if last < 0 {
		w.changes = append(w.changes, now)
		return
	}
	was := w.changes[last]
	if now.Leader == was.Leader && slices.Equal(now.InSync, was.InSync) {
		w.changes[last].epoch = now.epoch
		return
	}
	if counts {
		w.shrinks += len(without(was.InSync, now.InSync))
		w.expansions += len(without(now.InSync, was.InSync))
	}
	w.changes = append(w.changes[:min(len(w.changes), maxChanges-1)], now)
}

func (w *watched) since(opened time.Time) (states []result.ReplicaState, shrinks, expansions int) {
	for _, c := range w.changes {
		states = append(states, result.ReplicaState{At: c.at.Sub(opened), Leader: c.Leader, InSync: c.InSync})
	}
	return states, w.shrinks, w.expansions
}
