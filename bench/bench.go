// Package bench runs experiments. It takes a suite to a plan, the plan to
// trials on real clusters, and the trials to a run's folder with its reports.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/internal/security"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/report"
	"github.com/highwater-log/highwater/bench/result"
)

// Options say what to measure, as the flags of "highwater run" do.
type Options struct {
	// Suite is a built-in name or a file. If empty, Set, Sweep and Faults describe
	// the run; if they are empty too, the suite is acks.
	Suite  string
	Set    []string // name=value
	Sweep  []string // name=a,b,c
	Faults []string // WHEN: WHAT; together they replace the suite's
	Parts  []string // if any, only these parts of the suite are run

	// OMBWorkload and OMBDriver are files of the OpenMessaging Benchmark, which take the place of Suite.
	OMBWorkload, OMBDriver string
	// Search looks for the highest rate of each configuration that holds every limit in SLO.
	Search bool
	SLO    []string // such as e2e_p99<20ms

	Out    string // the run's folder; by default a new one under runs/
	Data   string // where brokers keep their logs; by default a temporary folder on a disk
	Binary string // the highwater program that runs the brokers; by default this one

	ClientConfig string // a properties file with the TLS and SASL settings for running clusters
	Profile      bool   // take CPU profiles, in an extra trial of each configuration
}

// InputError is a mistake in what was asked for. Nothing has been measured.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }
func (e InputError) Unwrap() error { return e.Err }

// Experiment is a plan that has been checked and can be run.
type Experiment struct {
	options  Options
	plan     *suite.Plan
	security security.Client
	search   *searching // nil unless the run chooses its rates
	ombKeys  []result.OMBKey

	original *result.Run // the run that this one repeats, if any
	resumed  string      // its folder, if this one goes on in it
}

// Prepare checks the options and plans the trials. It starts and writes nothing.
func Prepare(o Options) (*Experiment, error) {
	e := &Experiment{options: o}
	if err := e.newPlan(); err != nil {
		return nil, InputError{err}
	}
	return e.checked()
}

// checked completes an experiment that has its plan.
func (e *Experiment) checked() (_ *Experiment, err error) {
	if err := e.checkOptions(); err != nil {
		return nil, InputError{err}
	}
	if e.options.Binary == "" {
		if e.options.Binary, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (e *Experiment) checkOptions() (err error) {
	o := e.options
	if o.Out != "" {
		err = result.CheckVacant(o.Out)
	}
	if err == nil && o.Data != "" {
		_, err = scratch.Inspect(o.Data)
	}
	switch {
	case err != nil:
	case !scratch.CanEvict && e.uses(func(c suite.Config) bool { return c.PageCache == suite.Evicted }):
		err = errors.New("page.cache=evicted needs Linux")
	case o.ClientConfig == "":
	case !e.uses(func(c suite.Config) bool { return c.Target.IsRunning() }):
		err = errors.New("--client-config is for a running cluster, and no target is a host:port")
	default:
		e.security, err = security.Read(o.ClientConfig)
	}
	return err
}

func (e *Experiment) uses(feature func(suite.Config) bool) bool {
	return slices.ContainsFunc(e.plan.Configs, feature)
}

// Warnings returns what was given and has no effect.
func (e *Experiment) Warnings() []string { return slices.Concat(e.plan.LeftOut(), e.security.Warnings) }

func (e *Experiment) newPlan() error {
	o := &e.options
	flags, err := suite.ParseFlags(o.Set, o.Sweep)
	if err != nil {
		return err
	}
	flags.AddFaults(o.Faults)
	s := suite.Suite{Name: "custom"}
	switch {
	case o.OMBWorkload != "" || o.OMBDriver != "":
		s, err = e.importOMB(flags)
	case o.Suite != "" || len(o.Set)+len(o.Sweep)+len(o.Faults) == 0 && !o.Search:
		s, err = findSuite(cmp.Or(o.Suite, defaultSuite))
	}
	if err != nil {
		return err
	}
	if o.Search {
		return e.planSearch(s, flags)
	}
	e.plan, err = suite.NewPlan(s, flags, o.Parts...)
	return err
}

// describePlan is the part of run.json that does not depend on the machine.
func (e *Experiment) describePlan() result.Manifest {
	m := e.plan.Manifest()
	if m.OMB = e.ombKeys; e.search != nil {
		e.search.describe(&m)
	}
	return m
}

// Describe writes the plan, with the time and the disk that it needs.
func (e *Experiment) Describe(w io.Writer) error {
	m := e.describePlan()
	text := report.Plan(&m) + "\n" + describeOMBKeys(m.OMB) + e.size() + "\n"
	if _, err := e.findRoom(context.Background()); err != nil {
		text += "It cannot run here: " + err.Error() + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

func (e *Experiment) size() string {
	if e.search != nil {
		return e.search.size(e.plan)
	}
	disk := "no disk here"
	if bytes := e.plan.Disk(); bytes > 0 {
		disk = "up to " + humanize.Bytes(bytes) + " of disk"
	}
	return fmt.Sprintf("%s of %s on %s: about %v, and %s.",
		english.Plural(len(e.plan.Order), "trial", ""), english.Plural(len(e.plan.Configs), "configuration", ""),
		english.Plural(len(e.plan.Clusters()), "cluster", ""), max(e.time().Round(time.Second), time.Second), disk)
}

func (e *Experiment) time() time.Duration {
	total := e.plan.Preparation() + e.plan.Time()
	for i := range e.plan.Configs {
		if e.options.Profile {
			total += e.plan.Configs[i].Time()
		}
	}
	return total
}
