package bench

import (
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/highwater-log/highwater/bench/internal/suite"
)

// laptop has room for few of OMB's workloads.
var laptop = suite.Resources{Disk: 40e9, Memory: 8e9, Descriptors: 4096, PartitionShare: 1}

func fits(e *Experiment) bool { return len(shortages(e.plan.Needs(), laptop, "")) == 0 }

func mustPrepare(t *testing.T, o Options) *Experiment {
	t.Helper()
	e, err := Prepare(o)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func checkScalesDown(t *testing.T, o Options) {
	t.Helper()
	flags := mustPrepare(t, o).scaleDown(laptop)
	if o.Set = slices.Concat(o.Set, flags); len(flags) == 0 || !fits(mustPrepare(t, o)) {
		t.Errorf("%s %v does not fit", o.OMBWorkload, o.Set)
	}
}

func TestARunThatIsTooBigIsGivenFlagsThatFit(t *testing.T) {
	for _, set := range [][]string{
		{"rate=1M", "duration=1h"}, {"backlog=1TB"}, {"max.bytes=1TB", "duration=1h"}, {"topics=1M"}, {"partitions=10k"},
		{"producers=1000", "consumers=1000"}, {"client=raw", "partitions=5000"}, {"producers=500", "rate=10M", "target=localhost:1"},
	} {
		if fits(mustPrepare(t, Options{Set: set})) {
			t.Errorf("%v fits", set)
		}
		checkScalesDown(t, Options{Set: set})
	}
}

func TestNoFlagIsSuggestedThatASweepForbids(t *testing.T) {
	if flags := mustPrepare(t, Options{Sweep: []string{"topics=1,1M"}}).scaleDown(laptop); flags != nil {
		t.Errorf("got %v", flags)
	}
}

func TestOMBsOwnFilesPlanAndScaleDown(t *testing.T) {
	workloads, _ := filepath.Glob("../../shared/omb/workloads/*.yaml")
	drivers, _ := filepath.Glob("../../shared/omb/driver-kafka/*.yaml")
	if len(workloads) == 0 || len(drivers) == 0 {
		t.Skip("OMB's files are not here")
	}
	for i := range max(len(workloads), len(drivers)) {
		o := Options{OMBWorkload: workloads[i%len(workloads)], OMBDriver: drivers[i%len(drivers)]}
		e := mustPrepare(t, o)
		if err := e.Describe(io.Discard); err != nil {
			t.Error(err)
		}
		for _, k := range e.ombKeys {
			if k.Fate == "" {
				t.Errorf("%s: a key has no fate", o.OMBWorkload)
			}
		}
		if !fits(e) {
			checkScalesDown(t, o)
		}
	}
}
