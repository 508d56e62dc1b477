package bench

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

// trial is one measurement on topics of its own.
type trial struct {
	*site
	fleet       *fleet
	config      *suite.Config
	spec        load.Spec
	topicPrefix string

	// These may be nil. An error from created ends the run.
	created                func(topic string) error
	windowStart, windowEnd func()
}

func (f *fleet) newTrial(s *site, c *suite.Config, repeat int) trial {
	f.trials++
	return trial{site: s, fleet: f, config: c, spec: c.Spec(repeat), topicPrefix: fmt.Sprintf("%s%d-", f.topicPrefix, f.trials)}
}

// run makes the topics, measures, and gives their disk back. Whatever the
// cluster does wrong makes the observation invalid; an error ends the run.
func (t trial) run(ctx context.Context) (*observation, error) {
	var topics []string
	for i := range t.config.Topics {
		topics = append(topics, t.topicPrefix+strconv.Itoa(i))
	}
	o := &observation{}
	if err := t.createTopics(ctx, t.config, topics); err != nil {
		o.Invalid = "creating the topics: " + err.Error()
	} else if o, err = t.measure(ctx, topics); err != nil {
		return nil, err
	}
	o.Invalid = cmp.Or(o.Invalid, o.brokenPromise(t.config))
	// After an invalid trial the whole cluster is given up, topics and all.
	if o.Invalid == "" && t.failure() == nil {
		if err := t.free(ctx, topics); err != nil {
			o.Invalid = "deleting the topics: " + err.Error()
		}
	}
	if err := t.failure(); err != nil {
		o.Invalid = err.Error() // the cause of whatever else went wrong
	}
	return o, ctx.Err()
}

func (t trial) measure(ctx context.Context, topics []string) (*observation, error) {
	if t.created != nil {
		if err := t.created(topics[0]); err != nil {
			return nil, err
		}
	}
	t.fleet.awaitCalm(ctx, t.site)
	t.isStirred = true
	o := &observation{cores: runtime.GOMAXPROCS(0), flatOut: t.spec.Rate == 0, discards: t.config.Promise().Discards}
	hooks := t.hooks(o)
	finish, err := t.addFaults(&hooks, topics)
	if err != nil {
		return nil, err
	}
	defer finish(o)
	finishWatching := t.watchNodes(ctx, &hooks, &o.nodes)
	m, err := load.Run(ctx, t.spec, load.Target{Bootstrap: t.bootstrap(), Topics: topics, Options: t.security}, hooks)
	if err != nil {
		return nil, err
	}
	o.Measurement = *m
	if o.Invalid == "" {
		finishWatching()
	}
	return o, nil
}

// hooks add to o what the nodes use within the window.
func (t trial) hooks(o *observation) load.Hooks {
	var brokers, idle func() *time.Duration
	var stolen func() *float64
	var untimedBrokers, untimedIdle time.Duration
	brokerClock := func() (time.Duration, bool) {
		used, known := t.cpu()
		return used - untimedBrokers, known
	}
	idleClock := func() (time.Duration, bool) {
		used, known := t.fleet.idleCPU(t.site)
		return used - untimedIdle, known
	}
	hooks := load.Hooks{
		WindowStart: func() {
			if t.windowStart != nil {
				t.windowStart()
			}
			stolen = watchSteal()
			idle = stopwatch(idleClock)
			brokers = stopwatch(brokerClock)
		},
		Untimed: func() (resume func()) {
			brokers, idle := stopwatch(brokerClock), stopwatch(idleClock)
			return func() {
				untimedBrokers += *cmp.Or(brokers(), new(time.Duration))
				untimedIdle += *cmp.Or(idle(), new(time.Duration))
			}
		},
		WindowEnd: func() {
			o.brokerCPU, o.idleCPU = brokers(), idle()
			o.stolen = stolen()
			if bytes, known := t.memory(); known {
				o.brokerMemory = &bytes
			}
			if t.windowEnd != nil {
				t.windowEnd()
			}
		},
	}
	if t.config.PageCache == suite.Evicted {
		hooks.Evict = func() error { return t.evict(t.topicPrefix) }
	}
	return hooks
}

// stopwatch reads a clock now, and returns how to learn its advance: nil if a reading fails.
func stopwatch(clock func() (time.Duration, bool)) func() *time.Duration {
	before, knownBefore := clock()
	return func() *time.Duration {
		if after, known := clock(); known && knownBefore {
			return new(after - before)
		}
		return nil
	}
}

// free deletes the topics and waits until their disk is free, so that the next
// trial neither runs out of it nor pays for the deletion.
func (t trial) free(ctx context.Context, topics []string) error {
	if err := t.deleteTopics(ctx, topics); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, adminTimeout, fmt.Errorf("their files were still there after %v", adminTimeout))
	defer cancel()
	for t.holds(t.topicPrefix) && t.failure() == nil {
		if !await.Time(ctx, 5*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}
