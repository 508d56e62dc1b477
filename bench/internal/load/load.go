// Package load runs one trial against a Kafka-protocol cluster: it offers
// records on a schedule that the cluster cannot slow down, times each from the
// moment it was due, and accounts for every one. docs/method.md gives the rules.
package load

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Target is the cluster under test.
type Target struct {
	Bootstrap []string
	// Topics are empty, and the caller creates and deletes them. Run waits for their leaders.
	Topics []string
	// Options are added to every franz-go client. The raw client takes its
	// dialer, TLS and SASL from them too.
	Options []kgo.Opt
}

// Hooks let the caller act at the edges of the window. Any may be nil.
// WindowStart and WindowEnd must return promptly; once the first has been
// called, so is the second, whatever happens.
type Hooks struct {
	WindowStart, WindowEnd func()
	// Evict is called when a backlog is in place, before any of it is read against
	// the clock, and again between the passes of a workload that reads it over and over.
	Evict func() error
	// Untimed is called as a stretch of the window begins that does not count, and resume as it ends.
	Untimed func() (resume func())
	// Inject runs beside a stream's window, which opened at the given time and ends with
	// ctx. It calls fired whenever a fault has taken effect. Heal comes after it has returned.
	Inject func(ctx context.Context, opened time.Time, fired func())
	// Heal, when set, declares that the caller injects faults. It is called
	// once outstanding records have had their wait, and returns when the cluster
	// is whole again. An outage is then a result instead of a reason to stop,
	// and the log is always read back afresh.
	Heal func(context.Context) error
}

// Run performs one trial. It returns an error for a bad Spec or when ctx ends;
// a trial that the cluster spoils is a Measurement with Invalid set.
func Run(ctx context.Context, spec Spec, target Target, hooks Hooks) (*Measurement, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	if len(target.Bootstrap) == 0 || len(target.Topics) == 0 {
		return nil, errors.New("a trial needs a bootstrap address and a topic")
	}
	t := newTrial(ctx, spec, target, hooks)
	err := t.run()
	t.close()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return t.report(err), nil
}
