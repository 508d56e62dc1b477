package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/highwater-log/highwater/bench/result"
)

var oneBroker = []string{"--set", "brokers=1", "--set", "replication.factor=1"}

// expectRun runs the program to its end, and returns all that it wrote.
func expectRun(t *testing.T, status int, args ...string) string {
	t.Helper()
	cmd := exec.Command("highwater", append(args, "--data", t.TempDir())...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want status %d:\n%s", args, cmd.ProcessState, status, output)
	}
	return string(output)
}

func readRun(t *testing.T, dir string) *result.Run {
	t.Helper()
	run, err := result.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestAKilledRunIsResumedAndThenRepeatedFromItsFolder(t *testing.T) {
	data := t.TempDir()
	h := startHarness(t, data, append(oneBroker, "--sweep", "acks=1,all", "--set", "repeat=6", "--set", "seed=5")...)
	h.await(t, "1/12")
	if err := h.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	before := h.end(t, -1)

	if said := expectRun(t, 0, "rerun", h.out, "--resume"); !strings.Contains(said, "as in the original run") {
		t.Errorf("it said:\n%s", said)
	}
	resumed := readRun(t, h.out)
	if len(resumed.Trials) != 12 || !reflect.DeepEqual(resumed.Trials[:len(before.Trials)], before.Trials) || resumed.Resumed[0].Trials != len(before.Trials) {
		t.Errorf("%d trials became %d, resumed at %+v", len(before.Trials), len(resumed.Trials), resumed.Resumed)
	}

	manifest := filepath.Join(h.out, "run.json")
	text, _ := os.ReadFile(manifest)
	if err := os.WriteFile(manifest, bytes.Replace(text, []byte(`"cores": `), []byte(`"cores": 999`), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	out := filepath.Join(t.TempDir(), "again")
	expectRun(t, 2, "rerun", h.out, "--resume", "--out", out)
	if said := expectRun(t, 0, "rerun", h.out, "--out", out); !strings.Contains(said, "cores: ") {
		t.Errorf("it said:\n%s", said)
	}
	if again := readRun(t, out); !reflect.DeepEqual(again.Order, resumed.Order) || !reflect.DeepEqual(again.Configurations, resumed.Configurations) || again.Command != resumed.Command {
		t.Errorf("the repeat is %+v", again.Manifest)
	}
}

func TestALiveRunIsNotResumed(t *testing.T) {
	h := startHarness(t, t.TempDir(), append(oneBroker, "--set", "repeat=1000")...)
	h.await(t, "1/1000")
	if said := expectRun(t, 2, "rerun", h.out, "--resume"); !strings.Contains(said, "another run is writing") {
		t.Errorf("it said:\n%s", said)
	}
}

func TestProfilesComeFromAnExtraTrialAndNameNoPath(t *testing.T) {
	h := startHarness(t, t.TempDir(), append(oneBroker, "--profile", "--set", "repeat=1", "--set", "rate=max", "--set", "duration=300ms", "--set", "assignment=group")...)
	run := h.end(t, 0)
	profiles, err := result.ReadProfiles(h.out, 1)
	if err != nil || len(run.Trials) != 1 || len(profiles.Nodes) != 1 {
		t.Fatalf("%d trials and %d nodes' profiles: %v", len(run.Trials), len(profiles.Nodes), err)
	}
	for _, taken := range append(profiles.Nodes, profiles.Generator) {
		p, err := profile.ParseData(taken)
		if err != nil || p.DurationNanos == 0 || strings.Contains(p.String(), " /") {
			t.Errorf("%v in:\n%v", err, p)
		}
	}
	if told := run.Configurations[0].ReadBack; told == nil || told.Topic["file.delete.delay.ms"] != "100" || run.Trials[0].Figures[result.BrokerMemory] == 0 {
		t.Errorf("read back %v, with figures %v", told, run.Trials[0].Figures)
	}
}

func TestNoPasswordReachesAResultOrTheScreen(t *testing.T) {
	const password = "hunter2secret"
	mock, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "ann", password))
	if err != nil {
		t.Fatal(err)
	}
	defer mock.Close()
	properties, out := filepath.Join(t.TempDir(), "client.properties"), filepath.Join(t.TempDir(), "run")
	attempt := func(password string, status int) string {
		text := fmt.Sprintf("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-256\nsasl.jaas.config=M required username=\"ann\" password=%q;", password)
		if err := os.WriteFile(properties, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return expectRun(t, status, "run", "--out", out, "--client-config", properties, "--set", "target="+mock.ListenAddrs()[0],
			"--set", "replication.factor=1", "--set", "repeat=1", "--set", "rate=1000", "--set", "warmup=0", "--set", "duration=50ms")
	}
	written := attempt(password+"x", 1)
	if !strings.Contains(written, "--client-config") {
		t.Errorf("with a wrong password it said:\n%s", written)
	}
	written += attempt(password, 0) + expectRun(t, 2, "rerun", out)
	if err := fs.WalkDir(os.DirFS(out), ".", func(name string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(filepath.Join(out, name)) // A folder has none.
		written += string(content)
		return err
	}); err != nil || strings.Contains(written, password) || readRun(t, out).Security != "SASL_PLAINTEXT SCRAM-SHA-256" {
		t.Errorf("%v in:\n%s", err, written)
	}
}

func TestKafkaIsWarmedUpAndInterleaved(t *testing.T) {
	if os.Getenv("KAFKA_HOME") == "" {
		t.Skip("KAFKA_HOME is not set")
	}
	data := t.TempDir()
	run := startHarness(t, data, append(oneBroker, "--sweep", "target=highwater,kafka", "--set", "kafka.warmup=1s", "--set", "repeat=2", "--set", "retention.ms=60000")...).end(t, 0)
	if run.Kafka == nil || len(run.WarmUps) != 1 || run.WarmUps[0].Settled || run.Configurations[1].ReadBack.Topic["retention.ms"] != "60000" {
		t.Errorf("got %+v", run.Manifest)
	}
	expectNothingIn(t, data)
}
