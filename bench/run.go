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

	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/internal/suite"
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
	removeLeftovers(ctx, append(scratch.Defaults(), e.options.Data), claim.Targets, e.security.Options, log)
	room, err := e.findRoom(ctx)
	if err != nil {
		return nil, err
	}
	folder, err := scratch.New(room.volume.Dir)
	if err != nil {
		return nil, err
	}
	r := &runner{Experiment: e, log: log, clusters: &fleet{
		binary: e.options.Binary, kafkaHome: room.kafka.Home, security: e.security.Options,
		dir: folder.Path, topicPrefix: claim.TopicPrefix, defaults: map[suite.Target]map[string]string{},
	}}
	defer func() { err = errors.Join(err, r.clusters.releaseAll(), folder.Remove()) }()
	if r.manifest, err = e.newManifest(room); err != nil {
		return nil, err
	}
	r.announce(room.volume)
	differences := e.compareWithOriginal(&r.manifest, log)
	defer r.memory.Release()
	// What is likeliest to fail goes before the run's folder, so that it leaves no empty result.
	if err := r.checkClusters(ctx); err != nil {
		return nil, orInterrupted(ctx, err)
	}
	if err := claim.write(folder.Path); err != nil {
		return nil, err
	}
	if err := r.openFolder(differences); err != nil {
		return nil, err
	}
	if e.search != nil {
		err = r.runSearch(ctx, room.volume.Free)
	} else {
		err = r.runTrials(ctx)
	}
	if err == nil && e.options.Profile {
		err = r.runProfiles(ctx)
	}
	return r.finish(orInterrupted(ctx, err))
}

// newManifest describes the plan as it will run here and now.
func (e *Experiment) newManifest(room room) (m result.Manifest, err error) {
	m = e.describePlan()
	if e.original != nil {
		m.Command = e.original.Command // It may name a built-in suite, where the plan spells it out.
	}
	m.Started, m.Machine = time.Now().UTC().Truncate(time.Second), describeMachine()
	m.Security, m.Profiled = e.security.Summary, e.options.Profile
	for _, flag := range []struct {
		applies bool
		text    string
	}{{m.Security != "", " --client-config client.properties"}, {m.Profiled, " --profile"}} {
		if flag.applies && !strings.Contains(m.Command, flag.text) {
			m.Command += flag.text
		}
	}
	if e.plan.Disk() > 0 {
		m.Machine.FileSystem, m.Machine.LogsInMemory = room.volume.FileSystem, room.volume.InMemory()
	}
	if k := room.kafka; k.Home != "" {
		m.Kafka = &result.Kafka{Version: k.Version, Java: k.Java, JavaOptions: k.JavaOptions}
	}
	m.Binary, err = describeBinary(e.options.Binary)
	return m, err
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
	memory   scratch.Pretouched
	log      io.Writer
	dir      string
	results  *result.Writer
	readBack map[int]bool // the configurations whose settings were checked
}

func (r *runner) say(line string) { fmt.Fprintln(r.log, line) }

// finished counts the trials that were done before the run was resumed.
func (e *Experiment) finished() int {
	if e.resumed == "" {
		return 0
	}
	return len(e.original.Trials)
}

func (r *runner) announce(volume scratch.Volume) {
	r.say(describeOMBKeys(r.ombKeys) + r.size())
	if r.resumed != "" && r.search == nil {
		r.say(fmt.Sprintf("Of the trials, %d are done and %d remain.", r.finished(), len(r.plan.Order)-r.finished()))
	}
	if r.plan.Disk() > 0 {
		r.say(fmt.Sprintf("Logs are kept in %s (%s) while the run lasts.", r.clusters.dir, volume.FileSystem))
	}
	for _, remote := range r.plan.Remotes() {
		r.say(fmt.Sprintf("The result names no host: it calls %s %s.", remote, r.plan.Alias(remote)))
	}
	if k := r.manifest.Kafka; k != nil {
		r.say(fmt.Sprintf("Kafka is %s, on %s.", k.Version, k.Java))
	}
}

func (r *runner) checkClusters(ctx context.Context) error {
	left := r.plan.Order[r.finished():]
	if len(left) == 0 {
		return nil
	}
	if err := r.clusters.check(ctx, r.plan.Configs); err != nil {
		return err
	}
	_, err := r.clusters.site(ctx, r.plan.Config(left[0]))
	return err
}

// openFolder makes the run's folder, or opens the one that it resumes.
func (r *runner) openFolder(differences []string) (err error) {
	r.dir, r.readBack = cmp.Or(r.resumed, r.options.Out), map[int]bool{}
	if r.resumed != "" {
		if r.finished() == len(r.plan.Order) {
			differences = nil // No trial is affected.
		}
		r.results, err = result.Resume(r.dir, r.manifest.Started, differences)
		return err
	}
	if r.dir == "" {
		if r.dir, err = newRunFolder(r.manifest.Suite.Name, time.Now()); err != nil {
			return err
		}
	}
	if r.results, err = result.Create(r.dir, r.manifest); err != nil {
		return InputError{err}
	}
	for name, content := range r.plan.Payloads {
		if err := r.results.AddPayload(name, content); err != nil {
			return err
		}
	}
	return nil
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// newRunFolder makes a folder under runs/ that no other run has, with a name that sorts by time.
func newRunFolder(suiteName string, now time.Time) (string, error) {
	const parent = "runs"
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", fmt.Errorf("%w; choose a folder with --out", err)
	}
	name := fmt.Sprintf("%s-%.40s", now.Format("20060102-150405"), unsafeInName.ReplaceAllString(suiteName, "-"))
	base := filepath.Join(parent, strings.TrimRight(name, "-"))
	for n, dir := 2, base; ; n, dir = n+1, fmt.Sprintf("%s-%d", base, n) {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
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
