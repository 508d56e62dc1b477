// Package inject plays a schedule of faults on a local cluster, watches what the
// cluster makes of them, and heals it afterwards.
package inject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/fault"
	"github.com/highwater-log/highwater/bench/result"
)

// Injector accompanies one trial. Call Play, Heal and Finish in that order, of
// which only the last is required.
type Injector struct {
	cluster *cluster.Cluster
	nodes   []cluster.Node // in the order of their ids, which count from 1
	topics  []string
	client  *kgo.Client // with a seed for each broker, in the same order

	stopWatching func()
	before       survey // as the window opened

	mu      sync.Mutex
	down    []int32 // by a fault
	effects []*effect
	frozen  []int32
	opened  time.Time
	seen    watched
	outcome Outcome
}

// Outcome is what happened to the cluster in a trial.
type Outcome struct {
	result.Events
	fault.History
	// Shrinks and Expansions count the replicas that left and joined the ISR of
	// partition 0, from the window's start until the healing.
	Shrinks, Expansions int
	Restarted           bool  // some process is a new one
	Err                 error // a fault could not be applied
}

// Begin starts watching the first of a trial's topics, with this much time between looks.
func Begin(c *cluster.Cluster, topics []string, interval time.Duration) (*Injector, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Bootstrap()...), kgo.ClientID("highwater-harness"), kgo.DisableClientMetrics())
	if err != nil {
		return nil, err
	}
	in := &Injector{cluster: c, nodes: c.Nodes(), topics: topics, client: client}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for in.look(ctx); await.Time(ctx, interval); in.look(ctx) {
		}
	})
	in.stopWatching = func() {
		cancel()
		watching.Wait()
	}
	return in, nil
}

// Play fires each fault at its time after opened, or once the one before has
// taken effect, and then calls fired. The window ends with ctx. Faults that last
// stay in place until Heal.
func (in *Injector) Play(ctx context.Context, schedule fault.Schedule, opened time.Time, fired func()) {
	in.mu.Lock()
	in.opened = opened
	in.mu.Unlock()
	if len(schedule) == 0 {
		return
	}
	// What has begun is finished, so that no node is left half stopped.
	steady := context.WithoutCancel(ctx)
	var err error
	if in.before, err = in.ask(steady, in.witness(), in.topics, surveyTimeout); err != nil {
		in.fail(fmt.Errorf("asking for the partitions before the first fault: %w", err))
		return
	}
	for _, f := range schedule {
		if await.Time(ctx, time.Until(opened.Add(f.At))) {
			err = in.fire(steady, f)
		} else {
			err = errors.New("the window ended first")
		}
		if err != nil {
			in.fail(fmt.Errorf("the fault %q could not be applied: %w", f, err))
			return
		}
		fired()
	}
}

func (in *Injector) fail(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.failLocked(err)
}

func (in *Injector) failLocked(err error) {
	if in.outcome.Err == nil {
		in.outcome.Err = err
	}
}

func (in *Injector) fire(ctx context.Context, f fault.Fault) error {
	view, err := in.view(ctx, f.Subject)
	if err != nil {
		return err
	}
	nodes, err := f.Resolve(view)
	if err != nil {
		return err
	}
	in.mu.Lock()
	o := &in.outcome
	entry := len(o.Faults)
	o.Faults = append(o.Faults, result.Fault{At: time.Since(in.opened), What: f.What(), Nodes: nodes})
	o.Strikes = append(o.Strikes, fault.Strike{Verb: f.Verb, Nodes: nodes})
	in.mu.Unlock()
	switch {
	case f.Verb.Lasts():
		in.begin(&effect{Fault: f, nodes: slices.Clone(nodes), entry: entry})
		return nil
	case f.Verb == fault.Heal:
		in.endEffects()
		return nil
	case f.Verb == fault.Restart:
		return in.restart(nodes)
	}
	return in.takeDown(ctx, f.Verb, nodes)
}

// view asks the cluster only for what the subject depends on.
func (in *Injector) view(ctx context.Context, subject fault.Subject) (v fault.View, err error) {
	switch subject {
	case fault.Controller:
		q, err := in.cluster.Quorum(ctx, in.under(fault.Pause)...)
		if v.Controller = q.Active; err != nil {
			return v, fmt.Errorf("asking for the active controller: %w", err)
		}
	case fault.Leader, fault.Follower, fault.Followers:
		in.look(ctx) // If no broker answers, the last view stands.
	}
	v.Disturbed = in.under(fault.Pause, fault.Stutter, fault.Delay, fault.Isolate)
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, n := range in.nodes {
		v.Nodes = append(v.Nodes, n.ID)
	}
	v.Down, v.Partition = slices.Clone(in.down), in.before.first().Partition
	if n := len(in.seen.changes); n > 0 {
		v.Partition = in.seen.changes[n-1].Partition
	}
	return v, nil
}

func (in *Injector) takeDown(ctx context.Context, verb fault.Verb, nodes []int32) error {
	if err := in.checkAlive(); err != nil {
		return err
	}
	in.mu.Lock()
	in.down = append(without(in.down, nodes), nodes...)
	in.releaseLocked(nodes)
	in.mu.Unlock()
	switch verb {
	case fault.Stop:
		return await.Each(nodes, func(id int32) error { return in.cluster.StopNode(ctx, id) })
	case fault.Wipe:
		return in.cluster.Wipe(nodes...)
	case fault.PowerLoss:
		return in.cluster.PowerOff(nodes...)
	}
	return in.cluster.KillNodes(nodes...)
}

// checkAlive keeps a node that died by itself from passing for the victim of a fault.
func (in *Injector) checkAlive() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, n := range in.cluster.Nodes() {
		if n.PID == 0 && !slices.Contains(in.down, n.ID) {
			return fmt.Errorf("node %d died by itself", n.ID)
		}
	}
	return nil
}

func (in *Injector) restart(nodes []int32) error {
	err := await.Each(nodes, in.cluster.RestartNode)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.down = without(in.down, nodes)
	in.outcome.Restarted = in.outcome.Restarted || len(nodes) > 0
	return err
}

// Finish ends the watching and any faults that still last. Nodes that are down stay down.
func (in *Injector) Finish() Outcome {
	in.stopWatching()
	in.endEffects()
	in.client.Close()
	o := in.outcome
	if in.opened.IsZero() {
		return o
	}
	o.Events.Replicas, o.Shrinks, o.Expansions = in.seen.since(in.opened)
	o.History.Replicas = in.before.replicas()
	if len(in.topics) == 1 {
		o.AlwaysInSync = in.seen.alwaysInSync
	}
	return o
}

func without(ids, unwanted []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(unwanted, id) })
}
