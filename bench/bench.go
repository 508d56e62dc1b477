// Package bench runs experiments. It takes a suite to a plan, the plan to
// trials on real clusters, and the trials to a run's folder with its reports.
package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/report"
	"github.com/highwater-log/highwater/bench/result"
)

// Options say what to measure, as the flags of "highwater run" do.
type Options struct {
	// Suite is a built-in name or a file. If empty, Set and Sweep alone describe
	// the run; if they are empty too, the suite is acks.
	Suite string
	Set   []string // name=value
	Sweep []string // name=a,b,c

	Out    string // the run's folder; by default a new one under runs/
	Data   string // where brokers keep their logs; by default a temporary folder on a disk
	Binary string // the highwater program that runs the brokers; by default this one
}

// InputError is a mistake in what was asked for. Nothing has been measured.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }
func (e InputError) Unwrap() error { return e.Err }

// Experiment is a plan that has been checked and can be run.
type Experiment struct {
	options Options
	plan    *suite.Plan
}

// Prepare checks the options and plans the trials. It starts and writes nothing.
func Prepare(o Options) (*Experiment, error) {
	plan, err := newPlan(o)
	if err == nil && o.Out != "" {
		err = result.CheckVacant(o.Out)
	}
	if err == nil && o.Data != "" {
		_, err = scratch.Inspect(o.Data)
	}
	if err != nil {
		return nil, InputError{err}
	}
	if o.Binary == "" {
		if o.Binary, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	return &Experiment{o, plan}, nil
}

func newPlan(o Options) (*suite.Plan, error) {
	flags, err := suite.ParseFlags(o.Set, o.Sweep)
	if err != nil {
		return nil, err
	}
	s := suite.Suite{Name: "custom"}
	if o.Suite != "" || len(o.Set)+len(o.Sweep) == 0 {
		if s, err = findSuite(cmp.Or(o.Suite, defaultSuite)); err != nil {
			return nil, err
		}
	}
	return suite.NewPlan(s, flags)
}

// Describe writes the plan, with the time and the disk that it needs.
func (e *Experiment) Describe(w io.Writer) error {
	m := e.plan.Manifest()
	text := report.Plan(&m) + "\n" + e.size() + "\n"
	if e.plan.Disk() > 0 {
		volume, err := e.volume()
		if err == nil {
			err = e.checkDisk(volume)
		}
		if err != nil {
			text += "It cannot run here: " + err.Error() + "\n"
		}
	}
	_, err := io.WriteString(w, text)
	return err
}

func (e *Experiment) size() string {
	clusters := map[string]bool{}
	for _, c := range e.plan.Configs {
		clusters[c.Cluster()] = true
	}
	disk := "no disk here"
	if bytes := e.plan.Disk(); bytes > 0 {
		disk = "up to " + humanize.Bytes(bytes) + " of disk"
	}
	return fmt.Sprintf("%s of %s on %s: about %v, and %s.",
		english.Plural(len(e.plan.Order), "trial", ""), english.Plural(len(e.plan.Configs), "configuration", ""),
		english.Plural(len(clusters), "cluster", ""), max(e.plan.Time().Round(time.Second), time.Second), disk)
}

// volume chooses where the run keeps what it does not leave behind.
func (e *Experiment) volume() (scratch.Volume, error) {
	switch {
	case e.options.Data != "":
		return scratch.Inspect(e.options.Data)
	case e.plan.Disk() == 0:
		return scratch.Inspect(scratch.Defaults()[0])
	}
	for _, dir := range scratch.Defaults() {
		if v, err := scratch.Inspect(dir); err == nil && !v.InMemory() {
			return v, nil
		}
	}
	return scratch.Volume{}, errors.New("no temporary folder is on a disk, and logs in memory would flatter the brokers; name a folder with --data")
}

func (e *Experiment) checkDisk(v scratch.Volume) error {
	if e.plan.Disk() <= v.Free {
		return nil
	}
	return fmt.Errorf("the run needs up to %s of free disk, and %s has %s; lower max.bytes, rate, duration or backlog, or name another folder with --data",
		humanize.Bytes(e.plan.Disk()), v.Dir, humanize.Bytes(v.Free))
}
