package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/result"
)

// harness is a "highwater run" whose trials last a tenth of a second.
type harness struct {
	*exec.Cmd
	out      string
	progress *bufio.Scanner
}

func startHarness(t *testing.T, data string, flags ...string) *harness {
	t.Helper()
	h := &harness{out: filepath.Join(t.TempDir(), "run")}
	h.Cmd = exec.Command("highwater", append([]string{
		"run", "--out", h.out, "--data", data, "--set", "warmup=0", "--set", "duration=100ms", "--set", "rate=1000",
	}, flags...)...)
	h.Env = append(os.Environ(), "TMPDIR="+data)
	h.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a job of its own, as in a shell
	stderr, err := h.StderrPipe()
	if err == nil {
		err = h.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = h.Process.Kill(), h.Wait() })
	h.progress = bufio.NewScanner(stderr)
	return h
}

// await reads the progress up to a line that holds text.
func (h *harness) await(t *testing.T, text string) {
	t.Helper()
	var seen []string
	for h.progress.Scan() {
		if seen = append(seen, h.progress.Text()); strings.Contains(h.progress.Text(), text) {
			return
		}
	}
	t.Fatalf("the run ended without saying %q:\n%s", text, strings.Join(seen, "\n"))
}

// end waits for the exit status, and returns the result.
func (h *harness) end(t *testing.T, status int) *result.Run {
	t.Helper()
	var rest []string
	for h.progress.Scan() {
		rest = append(rest, h.progress.Text())
	}
	if _ = h.Wait(); h.ProcessState.ExitCode() != status {
		t.Fatalf("%v, want status %d:\n%s", h.ProcessState, status, strings.Join(rest, "\n"))
	}
	run, err := result.Read(h.out)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// nodesIn finds the live brokers whose settings are under dir.
func nodesIn(t *testing.T, dir string) []*process.Process {
	t.Helper()
	all, err := process.Processes()
	if err != nil {
		t.Fatal(err)
	}
	var nodes []*process.Process
	for _, p := range all {
		if line, _ := p.Cmdline(); strings.Contains(line, dir) && strings.Contains(line, "server.properties") {
			nodes = append(nodes, p)
		}
	}
	return nodes
}

func expectNothingIn(t *testing.T, data string) {
	t.Helper()
	if left, _ := os.ReadDir(data); len(left) > 0 || len(nodesIn(t, data)) > 0 {
		t.Errorf("left behind: files %v, processes %v", left, nodesIn(t, data))
	}
}

func TestInterruptedRunKeepsItsTrialsAndNothingElse(t *testing.T) {
	data := t.TempDir()
	h := startHarness(t, data, "--set", "repeat=1000")
	h.await(t, "3/1000")
	if err := syscall.Kill(-h.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if run := h.end(t, 1); len(run.Trials) < 3 || run.Invalid() > 0 {
		t.Errorf("%d trials, %d of them invalid", len(run.Trials), run.Invalid())
	}
	if page, err := os.ReadFile(filepath.Join(h.out, "report.md")); !bytes.Contains(page, []byte("The run is incomplete")) {
		t.Errorf("the report is %q: %v", page, err)
	}
	expectNothingIn(t, data)
}

func TestNextRunRemovesAKilledRunsDataAndSparesALiveOnes(t *testing.T) {
	data := t.TempDir()
	single := []string{"--set", "brokers=1", "--set", "replication.factor=1"}
	live := startHarness(t, data, append(single, "--set", "repeat=1000")...)
	killed := startHarness(t, data, append(single, "--set", "repeat=1000")...)
	live.await(t, "1/1000")
	killed.await(t, "1/1000")
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if run := killed.end(t, -1); len(run.Trials) == 0 {
		t.Error("the killed run lost its finished trial")
	}
	for deadline := time.Now().Add(time.Minute); len(nodesIn(t, data)) != 1; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("nodes %v, want only the live run's", nodesIn(t, data))
		}
	}

	startHarness(t, data, append(single, "--set", "repeat=1")...).end(t, 0)
	if left, _ := os.ReadDir(data); len(left) != 1 {
		t.Errorf("found %v, want only the live run's folder", left)
	}
	if err := live.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if run := live.end(t, 1); run.Invalid() > 0 {
		t.Errorf("the live run was disturbed: %+v", run.Trials)
	}
	expectNothingIn(t, data)
}

func TestANodesDeathSpoilsOneTrialOnly(t *testing.T) {
	data := t.TempDir()
	h := startHarness(t, data, "--set", "repeat=1000", "--set", "brokers=1", "--set", "replication.factor=1", "--set", "drain=2s")
	h.await(t, "1/1000")
	if err := nodesIn(t, data)[0].Kill(); err != nil {
		t.Fatal(err)
	}
	h.await(t, "invalid: node 1 died")
	h.await(t, "MB/s")
	if err := h.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if run := h.end(t, 1); run.Invalid() != 1 {
		t.Errorf("%d invalid trials", run.Invalid())
	}
	expectNothingIn(t, data)
}

func TestOnARunningClusterOnlyOurTopicsComeAndGo(t *testing.T) {
	binary, err := exec.LookPath("highwater") // Under its own name, this program runs tests.
	if err != nil {
		t.Fatal(err)
	}
	lab, err := cluster.Start(t.Context(), cluster.Spec{Dir: t.TempDir(), Binary: binary, Brokers: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lab.Kill() })
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(lab.Bootstrap()...), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	const theirs = "highwater-notes"
	if _, err := admin.CreateTopic(t.Context(), 1, 1, nil, theirs); err != nil {
		t.Fatal(err)
	}
	awaitTopics := func(count int) []string {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			topics, err := admin.ListTopics(t.Context())
			if len(topics) == count {
				return topics.Names()
			} else if time.Now().After(deadline) {
				t.Fatalf("topics %v, want %d: %v", topics.Names(), count, err)
			}
		}
	}

	data, address := t.TempDir(), lab.Bootstrap()[0]
	killed := startHarness(t, data, "--set", "target="+address, "--set", "replication.factor=1", "--set", "duration=1h")
	awaitTopics(2)
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	killed.end(t, -1)

	run := startHarness(t, data, "--sweep", "target=highwater,"+address,
		"--set", "brokers=1", "--set", "replication.factor=1", "--set", "repeat=1").end(t, 0)
	for _, trial := range run.Trials {
		if _, known := trial.Figures[result.BrokerCPUPerGB]; known != (trial.Configuration == 1) {
			t.Errorf("%s: broker CPU known is %v", run.Label(trial.Configuration), known)
		}
	}
	if left := awaitTopics(1); left[0] != theirs {
		t.Errorf("the topic left is %s", left[0])
	}
	expectNothingIn(t, data)
}
