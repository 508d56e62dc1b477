package bench

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

// trial is one measurement on topics of its own.
type trial struct {
	*site
	config      *suite.Config
	spec        load.Spec
	topicPrefix string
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
	o.Invalid = cmp.Or(o.Invalid, o.brokenPromise(t.spec, t.config.Topic))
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
	var before, after time.Duration
	var knownBefore, knownAfter bool
	m, err := load.Run(ctx, t.spec, load.Target{Bootstrap: t.bootstrap(), Topics: topics}, load.Hooks{
		WindowStart: func() { before, knownBefore = t.cpu() },
		WindowEnd:   func() { after, knownAfter = t.cpu() },
	})
	if err != nil {
		return nil, err
	}
	o := &observation{Measurement: *m}
	if knownBefore && knownAfter {
		o.brokerCPU = new(after - before)
	}
	return o, nil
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
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}
