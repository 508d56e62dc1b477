package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/highwater-log/highwater/bench/internal/progress"
	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/report"
	"github.com/highwater-log/highwater/bench/result"
)

// Outcome is a run and its folder.
type Outcome struct {
	*result.Run
	Dir string
}

// Run performs the trials and writes progress to log. However it ends, no
// process or log data remains. Once trials have begun there is an Outcome with
// those that finished, even beside an error; invalid trials are not an error.
func (e *Experiment) Run(ctx context.Context, log io.Writer) (_ *Outcome, err error) {
	claim := newClaim(e.plan.Configs)
	removeLeftovers(ctx, append(scratch.Defaults(), e.options.Data), claim.Targets, log)
	volume, err := e.volume()
	if err != nil {
		return nil, err
	}
	if err := e.checkDisk(volume); err != nil {
		return nil, err
	}
	folder, err := scratch.New(volume.Dir)
	if err != nil {
		return nil, err
	}
	clusters := &fleet{binary: e.options.Binary, dir: folder.Path, topicPrefix: claim.TopicPrefix}
	defer func() { err = errors.Join(err, clusters.releaseAll(), folder.Remove()) }()

	fmt.Fprintln(log, e.size())
	if e.plan.Disk() > 0 {
		fmt.Fprintf(log, "Logs are kept in %s (%s) while the run lasts.\n", folder.Path, volume.FileSystem)
	}
	for _, remote := range e.plan.Remotes() {
		fmt.Fprintf(log, "The result names no host: it calls %s %s.\n", remote, e.plan.Alias(remote))
	}
	// What is likeliest to fail goes before the run's folder, so that it leaves no empty result.
	if err := clusters.check(ctx, e.plan.Configs); err != nil {
		return nil, orInterrupted(ctx, err)
	}
	if _, err := clusters.site(ctx, e.plan.Config(e.plan.Order[0])); err != nil {
		return nil, orInterrupted(ctx, err)
	}
	if err := claim.write(folder.Path); err != nil {
		return nil, err
	}
	r, err := e.begin(volume, clusters)
	if err != nil {
		return nil, err
	}
	err = orInterrupted(ctx, r.runTrials(ctx, log))
	return r.finish(err)
}

func orInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// runner is an experiment under way.
type runner struct {
	*Experiment
	manifest result.Manifest
	clusters *fleet
	dir      string
	results  *result.Writer
}

// begin makes the run's folder.
func (e *Experiment) begin(volume scratch.Volume, clusters *fleet) (_ *runner, err error) {
	m := e.plan.Manifest()
	m.Started, m.Machine = time.Now().UTC().Truncate(time.Second), describeMachine()
	if e.plan.Disk() > 0 {
		m.Machine.FileSystem, m.Machine.LogsInMemory = volume.FileSystem, volume.InMemory()
	}
	if m.Binary, err = describeBinary(e.options.Binary); err != nil {
		return nil, err
	}
	r := &runner{Experiment: e, manifest: m, clusters: clusters, dir: e.options.Out}
	if r.dir == "" {
		if r.dir, err = newRunFolder(m.Suite.Name, time.Now()); err != nil {
			return nil, err
		}
	}
	if r.results, err = result.Create(r.dir, m); err != nil {
		return nil, InputError{err}
	}
	for name, content := range e.plan.Payloads {
		if err := r.results.AddPayload(name, content); err != nil {
			return nil, err
		}
	}
	return r, nil
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// newRunFolder makes a folder under runs/ that no other run has, with a name that sorts by time.
func newRunFolder(suiteName string, now time.Time) (string, error) {
	const parent = "runs"
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s-%.40s", now.Format("20060102-150405"), unsafeInName.ReplaceAllString(suiteName, "-"))
	base := filepath.Join(parent, strings.TrimRight(name, "-"))
	for n, dir := 2, base; ; n, dir = n+1, fmt.Sprintf("%s-%d", base, n) {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func (r *runner) runTrials(ctx context.Context, log io.Writer) error {
	meter := progress.Start(log, len(r.plan.Order), r.plan.Time())
	defer meter.Stop()
	for i, slot := range r.plan.Order {
		label := cmp.Or(r.manifest.Label(slot.Configuration), fmt.Sprintf("repeat %d", slot.Repeat))
		meter.Begin(label)
		t, err := r.runTrial(ctx, i+1, slot)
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

func (r *runner) runTrial(ctx context.Context, number int, slot result.Slot) (result.Trial, error) {
	config := r.plan.Config(slot)
	site, err := r.clusters.site(ctx, config)
	if err != nil {
		return result.Trial{}, err
	}
	spec := config.Spec(slot.Repeat)
	o, err := trial{site, config, spec, fmt.Sprintf("%s%d-", r.clusters.topicPrefix, number)}.run(ctx)
	if err != nil {
		return result.Trial{}, err
	}
	t := result.Trial{
		Number: number, Slot: slot, Valid: o.Invalid == "",
		Note: anonymize(o.note(), r.clusters.dir), Marks: o.marks(), Figures: o.figures(spec),
	}
	err = r.results.Add(t, o.detail())
	if !t.Valid {
		// The next trial must not inherit whatever spoilt this one.
		err = errors.Join(err, r.clusters.release(site))
	}
	return t, err
}

// finish closes the folder and builds its reports, whatever ended the trials.
func (r *runner) finish(cause error) (*Outcome, error) {
	endErr := r.results.End(time.Now().UTC().Truncate(time.Second))
	run, err := report.Build(r.dir)
	if err != nil {
		return nil, errors.Join(cause, endErr, err)
	}
	return &Outcome{run, r.dir}, errors.Join(cause, endErr)
}
