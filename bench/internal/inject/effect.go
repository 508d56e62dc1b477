package inject

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/fault"
)

// effect is a fault that lasts. Effects may overlap, so a node's state always
// follows from all of them.
type effect struct {
	fault.Fault
	nodes   []int32
	entry   int  // its place among the outcome's faults
	freezes bool // at this moment
	cancel  context.CancelFunc
}

func (in *Injector) begin(e *effect) {
	ctx, cancel := context.WithCancel(context.Background())
	e.cancel, e.freezes = cancel, !e.Verb.ActsOnLinks()
	in.change(e, func() { in.effects = append(in.effects, e) })
	if e.Verb == fault.Stutter {
		go in.stutter(ctx, e)
	}
	if e.For > 0 {
		go func() {
			if await.Time(ctx, e.For) {
				in.end(e)
			}
		}()
	}
}

func (in *Injector) stutter(ctx context.Context, e *effect) {
	for next := time.Now().Add(e.Every); await.Time(ctx, e.Length); next = next.Add(e.Every) {
		in.change(e, func() { e.freezes = false })
		for time.Until(next) < 0 { // A late timer skips a stop instead of joining two.
			next = next.Add(e.Every)
		}
		if !await.Time(ctx, time.Until(next)) {
			return
		}
		in.change(e, func() { e.freezes = true })
	}
}

func (in *Injector) end(e *effect) { in.change(e, func() { in.removeLocked(e) }) }

func (in *Injector) removeLocked(e *effect) {
	if i := slices.Index(in.effects, e); i >= 0 {
		e.cancel()
		in.effects = slices.Delete(in.effects, i, i+1)
		in.outcome.Faults[e.entry].Until = time.Since(in.opened)
	}
}

func (in *Injector) endEffects() {
	in.mu.Lock()
	effects := slices.Clone(in.effects)
	in.mu.Unlock()
	for _, e := range effects {
		in.end(e)
	}
}

// releaseLocked ends the pauses and stutters of nodes that go down, without waking them.
func (in *Injector) releaseLocked(nodes []int32) {
	in.frozen = without(in.frozen, nodes)
	for _, e := range slices.Clone(in.effects) {
		if e.Verb.ActsOnLinks() {
			continue
		}
		if e.nodes = without(e.nodes, nodes); len(e.nodes) == 0 {
			in.removeLocked(e)
		}
	}
}

// change makes an edit, and brings the effect's nodes into line with all effects.
func (in *Injector) change(e *effect, edit func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	edit()
	for _, id := range e.nodes {
		var err error
		switch want := stateOf(id, in.effects); {
		case e.Verb.ActsOnLinks():
			err = in.cluster.SetLinks(id, want.delay, want.isolated)
		case want.frozen == slices.Contains(in.frozen, id):
		case want.frozen:
			in.frozen, err = append(in.frozen, id), in.cluster.Signal(id, syscall.SIGSTOP)
		default:
			in.frozen, err = without(in.frozen, []int32{id}), in.cluster.Signal(id, syscall.SIGCONT)
		}
		if err != nil {
			in.failLocked(fmt.Errorf("the fault %q could not be applied: %w", e.Fault, err))
		}
	}
}

type nodeState struct {
	frozen, isolated bool
	delay            time.Duration
}

func stateOf(id int32, effects []*effect) (s nodeState) {
	for _, e := range effects {
		if !slices.Contains(e.nodes, id) {
			continue
		}
		s.frozen, s.isolated = s.frozen || e.freezes, s.isolated || e.Verb == fault.Isolate
		if e.Verb == fault.Delay {
			s.delay = max(s.delay, e.Length)
		}
	}
	return s
}

// under returns the nodes that are now under a fault with one of the verbs.
func (in *Injector) under(verbs ...fault.Verb) (nodes []int32) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, e := range in.effects {
		if slices.Contains(verbs, e.Verb) {
			nodes = append(nodes, e.nodes...)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
