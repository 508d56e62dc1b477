package bench

import (
	"errors"
	"fmt"
	"io"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
)

// Rerun says which run to repeat, as the flags of "highwater rerun" do.
type Rerun struct {
	Dir string
	// Resume adds the missing trials to Dir, instead of running all of them into a new folder.
	Resume bool
	// Remotes are the addresses of the clusters that the result calls remote-1, remote-2 and so on.
	Remotes []string
}

// PrepareRerun plans a run again from its folder alone: the same configurations,
// seed, order and payloads. Options that say what to measure have no part.
func PrepareRerun(r Rerun, o Options) (*Experiment, error) {
	original, err := result.Read(r.Dir)
	if err == nil {
		err = r.check(original, o)
	}
	if err != nil {
		return nil, InputError{err}
	}
	o.Profile = o.Profile || original.Profiled
	e := &Experiment{options: o, original: original, ombKeys: original.OMB}
	if original.Search != nil {
		e.plan, e.search, err = replanSearch(&original.Manifest, r)
	} else {
		e.plan, err = suite.Replan(&original.Manifest, r.Dir, r.Remotes)
	}
	if err != nil {
		return nil, InputError{err}
	}
	if r.Resume {
		e.resumed = r.Dir
	}
	return e.checked()
}

func (r Rerun) check(original *result.Run, o Options) error {
	switch {
	case original.Security != "" && o.ClientConfig == "":
		return fmt.Errorf("the run connected with %s, and a result keeps no credentials; give them with --client-config", original.Security)
	case !r.Resume:
		return nil
	case o.Out != "":
		return errors.New("--resume adds to the run's own folder, so it takes no --out")
	case o.Profile && !original.Profiled:
		return errors.New("--resume finishes a run as it was planned, and this one had no --profile")
	}
	return result.CheckIdle(r.Dir)
}

// compareWithOriginal tells the user how this machine and binary differ from those of the run being repeated.
func (e *Experiment) compareWithOriginal(now *result.Manifest, log io.Writer) []string {
	if e.original == nil {
		return nil
	}
	differences := e.original.Differences(now)
	if len(differences) == 0 {
		fmt.Fprintln(log, "The machine and the binary are as in the original run.")
		return nil
	}
	fmt.Fprintln(log, "Since the original run, these differ:")
	for _, d := range differences {
		fmt.Fprintln(log, " ", d)
	}
	return differences
}
