package inject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
)

const (
	// catchUpTimeout bounds the copying of logs, once every partition has a leader.
	catchUpTimeout = 2 * time.Minute
	healthInterval = 10 * time.Millisecond
)

var errCatchingUp = errors.New("lacks in-sync replicas")

// Heal ends the faults and restarts the nodes that they took down. It returns
// when the controllers are all there and every broker sees the same leaders with
// full ISRs. Patience bounds the wait for everything but the copying of logs.
func (in *Injector) Heal(ctx context.Context, patience time.Duration) error {
	in.stopWatching()
	in.endEffects()
	if err := in.restart(slices.Clone(in.down)); err != nil {
		return err
	}
	for began := time.Now(); ; {
		if err := in.checkAlive(); err != nil {
			return err
		}
		after, err := in.checkHealth(ctx)
		if err == nil {
			in.outcome.LeaderChanged = !after.sameLeaders(in.before)
			return nil
		}
		limit := patience
		if errors.Is(err, errCatchingUp) {
			limit += catchUpTimeout
		}
		if time.Since(began) > limit {
			return fmt.Errorf("%v after every node was started again, %w, so the log cannot be verified", limit, err)
		}
		if !await.Time(ctx, healthInterval) {
			return context.Cause(ctx)
		}
	}
}

// checkHealth asks every broker, because one that was paused or cut off may still think that it leads.
func (in *Injector) checkHealth(ctx context.Context) (agreed survey, err error) {
	var unwell error
	for _, n := range in.nodes {
		if !n.IsBroker {
			continue
		}
		s, err := in.ask(ctx, n.ID, in.topics, surveyTimeout)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(s, func(p partition) bool { return p.Leader < 0 }); i >= 0 {
			return nil, fmt.Errorf("%s is still offline", s[i])
		}
		if agreed != nil && !s.sameLeaders(agreed) {
			return nil, errors.New("the brokers disagree on who leads")
		}
		if i := slices.IndexFunc(s, func(p partition) bool { return len(p.InSync) < len(p.Replicas) }); i >= 0 {
			unwell = fmt.Errorf("%s %w", s[i], errCatchingUp)
		}
		agreed = s
	}
	if q, err := in.cluster.Quorum(ctx); err != nil {
		return nil, fmt.Errorf("the controllers do not answer: %w", err)
	} else if q.Active == 0 || !q.Whole {
		return nil, errors.New("the controllers have not all joined a quorum")
	}
	if unwell != nil {
		return nil, unwell
	}
	ready, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	return agreed, in.cluster.AwaitReady(ready) // A broker without a replica shows in no ISR.
}
