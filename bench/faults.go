package bench

import (
	"context"
	"time"

	"github.com/highwater-log/highwater/bench/internal/inject"
	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
)

// kafkaRecovery is added to the wait for healing: a JVM starts slowly, and a
// killed broker cannot register again until its session has run out.
const (
	highwaterRecovery = 5 * time.Second
	kafkaRecovery     = 90 * time.Second
)

// addFaults adds the schedule, and the watch on partition 0, to a trial's hooks.
// Finish completes the observation once the load has run.
func (t trial) addFaults(hooks *load.Hooks, topics []string) (finish func(*observation), err error) {
	started, ok := t.target.(startedTarget)
	if !ok || t.spec.Workload != load.Stream {
		return func(*observation) {}, nil
	}
	injector, err := inject.Begin(started.cluster, topics, t.watchInterval())
	if err != nil {
		return nil, err
	}
	schedule := t.config.Faults
	hooks.Inject = func(ctx context.Context, opened time.Time, fired func()) { injector.Play(ctx, schedule, opened, fired) }
	if len(schedule) > 0 {
		patience := t.spec.Drain + highwaterRecovery
		if t.config.Target == suite.Kafka {
			patience = t.spec.Drain + kafkaRecovery
		}
		hooks.Heal = func(ctx context.Context) error { return injector.Heal(ctx, patience) }
	}
	return func(o *observation) {
		if o.cluster = injector.Finish(); o.cluster.Err != nil {
			o.Invalid = o.cluster.Err.Error()
		}
		// Starting highwater again takes a moment. Kafka is kept, and a new JVM in it is cold.
		t.isSpent = len(schedule) > 0 && t.config.Target == suite.Highwater
		t.isWarm = t.isWarm && !o.cluster.Restarted
	}, nil
}

// watchInterval is short only where the ISR is expected to move, since each look costs a broker a request.
func (t trial) watchInterval() time.Duration {
	const partitionsPerLook = 32
	interval := 250 * time.Millisecond
	if len(t.config.Faults) > 0 || t.spec.Arrivals.Burst() > 0 {
		interval = 5 * time.Millisecond
	}
	return interval * time.Duration(1+t.config.Partitions/partitionsPerLook)
}

func (f figures) addFaults(o *observation, spec load.Spec) {
	if len(o.cluster.Events.Replicas) > 0 {
		f[result.ISRShrinks], f[result.ISRExpansions] = float64(o.cluster.Shrinks), float64(o.cluster.Expansions)
	}
	u := o.UnderFaults
	if u == nil {
		return
	}
	f[result.ReadableAfterFaults], f[result.ReadableUnderFaults] = float64(u.Readable), float64(u.ReadableInAll)
	if spec.Acks != load.AcksNone {
		f[result.AckedAfterFaults] = float64(u.Acked)
	}
}

// brokenPromise says what the cluster did that its settings forbid, or "" if nothing.
func (o *observation) brokenPromise(c *suite.Config) string {
	counts, promise := o.Counts, c.Promise()
	counts.Add(o.Earlier)
	// Records are excused only if the settings discard them and the log shows that they did.
	if !promise.Discards {
		counts.Lost += o.Removed
	}
	promise.Discards = promise.Discards && o.Removed > 0
	return promise.Judge(counts, o.cluster.History)
}
