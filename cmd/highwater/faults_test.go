package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/result"
)

type faultRun struct {
	*result.Run
	dir, output string
	status      int
}

func runWithFaults(t *testing.T, flags ...string) faultRun {
	t.Helper()
	t.Parallel()
	r := faultRun{dir: filepath.Join(t.TempDir(), "run")}
	cmd := exec.Command("highwater", append([]string{
		"run", "--out", r.dir, "--data", t.TempDir(), "--set", "repeat=1", "--set", "partitions=1",
		"--set", "warmup=0", "--set", "duration=2500ms", "--set", "rate=200",
	}, flags...)...)
	output, _ := cmd.CombinedOutput()
	r.output, r.status = string(output), cmd.ProcessState.ExitCode()
	var err error
	if r.Run, err = result.Read(r.dir); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	slices.SortFunc(r.Trials, func(a, b result.Trial) int { return a.Configuration - b.Configuration })
	return r
}

// expectOnlyTheFirstLoses holds for a sweep of two configurations.
func (r faultRun) expectOnlyTheFirstLoses(t *testing.T) {
	t.Helper()
	safe, known := r.Trials[1].Figures[result.Lost]
	if r.status != 0 || r.Trials[0].Figures[result.Lost] == 0 || safe != 0 || !known || !strings.Contains(r.output, "longest gap") {
		t.Fatalf("exit status %d:\n%s", r.status, r.output)
	}
}

func TestALeaderThatDiesCutOffLosesOnlyWhatItAcknowledgedAlone(t *testing.T) {
	r := runWithFaults(t, "--set", "controllers=1", "--sweep", "acks=1,all", "--fault", "0s: isolate leader", "--fault", "1s: kill leader")
	r.expectOnlyTheFirstLoses(t)
	trial := r.Trials[0]
	detail, err := result.ReadDetail(r.dir, trial.Number)
	if err != nil || len(detail.Faults) != 2 || len(detail.Replicas) < 2 {
		t.Fatalf("the events are %+v: %v", detail.Events, err)
	}
	before, after := detail.Replicas[0], detail.Replicas[len(detail.Replicas)-1]
	if killed := detail.Faults[1].Nodes[0]; killed != before.Leader || slices.Contains(after.InSync, killed) || trial.Figures[result.ISRShrinks] != 1 {
		t.Errorf("the events are %+v, and the figures %v", detail.Events, trial.Figures)
	}
	if acked := trial.Figures[result.AckedAfterFaults]; acked == 0 || acked != trial.Figures[result.ReadableAfterFaults] {
		t.Errorf("the new leader did not serve what followed: %v", trial.Figures)
	}
}

func TestAPowerLossTakesRecordsOnlyIfTheyWereNotSynced(t *testing.T) {
	runWithFaults(t, "--set", "brokers=1", "--set", "replication.factor=1", "--sweep", "flush.messages=1000000,1",
		"--fault", "1s: power-loss all; 1s: restart").expectOnlyTheFirstLoses(t)
}

func TestBelowTheMinimumISRWritesAreAcknowledgedButUnreadable(t *testing.T) {
	r := runWithFaults(t, "--set", "controllers=1", "--set", "min.insync.replicas=2", "--set", "acks=1",
		"--set", "backlog=10KiB", "--fault", "500ms: wipe followers")
	f := r.Trials[0].Figures
	if r.status != 0 || f[result.AckedAfterFaults] == 0 || f[result.ReadableAfterFaults] != 0 || f[result.ReadableUnderFaults] < 10 || f[result.Lost] != 0 {
		t.Errorf("exit status %d with %v:\n%s", r.status, f, r.output)
	}
}

func TestAFaultThatCannotBeAppliedMakesTheTrialInvalid(t *testing.T) {
	r := runWithFaults(t, "--fault", "0s: stutter controller 5ms every 50ms; 0s: restart node 1")
	if r.status != 1 || !strings.Contains(r.Trials[0].Note, "could not be applied: node 1 is not down") {
		t.Errorf("exit status %d:\n%s", r.status, r.output)
	}
}

func TestMajorityCommitGoesOnPastAPausedFollowerAndKeepsItsRecordsAtAFailover(t *testing.T) {
	r := runWithFaults(t, "--set", "controllers=1", "--set", "replication.commit=majority",
		"--fault", "0s: pause follower; 1s: kill leader; 1s: heal")
	f := r.Trials[0].Figures
	if r.status != 0 || f[result.Lost] != 0 || f[result.AckedAfterFaults] == 0 || f[result.AckedAfterFaults] != f[result.ReadableAfterFaults] {
		t.Fatalf("exit status %d with %v:\n%s", r.status, f, r.output)
	}
	detail, err := result.ReadDetail(r.dir, 1)
	if err != nil {
		t.Fatal(err)
	}
	var ackedWhilePaused int64
	for _, s := range detail.Timeline {
		if s.At-s.Elapsed > detail.Faults[0].At+100*time.Millisecond && s.At < detail.Faults[1].At {
			ackedWhilePaused += s.Acked
		}
	}
	if ackedWhilePaused == 0 {
		t.Errorf("nothing was acknowledged while the follower was paused: %+v", detail.Timeline)
	}
}

func TestOnlyTheMessageLimitRemovesAFollowerThatIsBrieflyBehind(t *testing.T) {
	r := runWithFaults(t, "--set", "controllers=1", "--sweep", "replica.lag.max.messages=20,100000", "--set", "acks=1", "--fault", "0s: pause follower")
	limited, lenient := r.Trials[0].Figures, r.Trials[1].Figures
	if r.status != 0 || limited[result.ISRShrinks] == 0 || lenient[result.ISRShrinks] != 0 {
		t.Errorf("exit status %d with %v and %v:\n%s", r.status, limited, lenient, r.output)
	}
}
