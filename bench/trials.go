package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/highwater-log/highwater/bench/internal/progress"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
)

// runTrials performs those of the plan's trials that the folder lacks.
func (r *runner) runTrials(ctx context.Context) error {
	done := r.results.Finished()
	left := r.plan.Order[done:]
	if len(left) == 0 {
		return nil
	}
	// Warming up first keeps the trials of a repeat close together.
	for _, s := range slices.Clone(r.clusters.sites) {
		if err := r.warmUp(ctx, s); err != nil {
			return err
		}
	}
	var estimate time.Duration
	for _, slot := range left {
		estimate += r.plan.Config(slot).Time()
	}
	meter := progress.Start(r.log, len(left), estimate)
	defer func(plain io.Writer) { meter.Stop(); r.log = plain }(r.log)
	r.log = meter.Log()
	for i, slot := range left {
		label := cmp.Or(r.manifest.Label(slot.Configuration), fmt.Sprintf("repeat %d", slot.Repeat))
		meter.Begin(label)
		t, err := r.runTrial(ctx, done+i+1, slot)
		if err != nil {
			return err
		}
		outcome := fmt.Sprintf("%.1f MB/s", t.Figures[result.MBPerSecond])
		if !t.Valid {
			outcome = "invalid: " + t.Note
			meter.Alert(fmt.Sprintf("Trial %d (%s) is %s", t.Number, label, outcome))
		}
		meter.End(r.plan.Config(slot).Time(), outcome)
	}
	return nil
}

// readySite returns the cluster for a configuration, warmed up and with memory to grow into.
func (r *runner) readySite(ctx context.Context, c *suite.Config) (*site, error) {
	s, err := r.clusters.site(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := r.warmUp(ctx, s); err != nil {
		return nil, err
	}
	return s, r.pretouch(ctx, c.Pretouch)
}

// recordSettings reads a configuration's settings back from the cluster, on its first trial.
func (r *runner) recordSettings(ctx context.Context, s *site, slot result.Slot, topic string) error {
	if r.readBack[slot.Configuration] || s.config.Target == suite.Chain { // The chain has none.
		return nil
	}
	r.readBack[slot.Configuration] = true
	settings, err := r.clusters.readBack(ctx, s, r.plan.Config(slot), topic)
	if err != nil || settings == nil {
		return err
	}
	return r.results.SetReadBack(slot.Configuration, *settings)
}

func (r *runner) runTrial(ctx context.Context, number int, slot result.Slot) (result.Trial, error) {
	config := r.plan.Config(slot)
	site, err := r.readySite(ctx, config)
	if err != nil {
		return result.Trial{}, err
	}
	trial := r.clusters.newTrial(site, config, slot.Repeat)
	trial.created = func(topic string) error { return r.recordSettings(ctx, site, slot, topic) }
	o, err := trial.run(ctx)
	if err != nil {
		return result.Trial{}, err
	}
	if config.Reuse == suite.Fresh {
		o.start, site.isSpent = &site.startedIn, true
	}
	t := result.Trial{
		Number: number, Slot: slot, Valid: o.Invalid == "",
		Note: anonymize(o.note(), r.clusters.dir), Marks: o.marks(), Figures: o.figures(trial.spec),
	}
	err = r.results.Add(t, o.detail())
	if !t.Valid {
		// The next trial must not inherit whatever spoilt this one.
		err = errors.Join(err, r.clusters.release(site))
	}
	return t, err
}
