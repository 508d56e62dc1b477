package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/config"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func start(t *testing.T, spec Spec) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), spec)
	check(t, err)
	t.Cleanup(func() { check(t, c.Kill()) })
	return c
}

func set(name, value string) []config.Entry {
	return []config.Entry{{Name: name, Value: value, Origin: "--set"}}
}

func pids(c *Cluster) (all []int) {
	for _, n := range c.Nodes() {
		all = append(all, n.PID)
	}
	return all
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func nodeConfig(t *testing.T, n Node) config.Broker {
	t.Helper()
	entries, err := config.ReadFile(n.propertiesFile())
	check(t, err)
	cfg, _, err := config.NewBroker(entries)
	check(t, err)
	return cfg
}

func TestNodesGetTheDocumentedPortsRolesAndFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `a b\ü#${x}`)
	c := start(t, Spec{Dir: dir, Brokers: 2, Controllers: 1, Settings: set("log.segment.bytes", "2MiB")})
	port := c.Spec().Port
	for i, n := range c.Nodes() {
		cfg := nodeConfig(t, n)
		got := fmt.Sprint(cfg.NodeID, cfg.IsBroker, cfg.IsController, cfg.Rack, cfg.PeerListen, cfg.Voters, cfg.DataDir, cfg.StoredTopic(nil).SegmentBytes)
		want := fmt.Sprint(i+1, i < 2, i == 2, fmt.Sprint("rack-", i+1), loopback(port+100+i),
			[]config.Voter{{ID: 3, Address: loopback(port + 102)}}, fmt.Sprintf("%s/node-%d/data", dir, i+1), 2<<20)
		if got != want || readFile(t, n.pidFile()) != fmt.Sprintln(n.PID) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	if got := c.Bootstrap(); !slices.Equal(got, []string{loopback(port), loopback(port + 1)}) {
		t.Errorf("bootstrap is %v", got)
	}
}

func TestSecondStartRestartsOnlyWhatIsDown(t *testing.T) {
	spec := Spec{Dir: t.TempDir(), Brokers: 3, Settings: set("num.partitions", "7"), Detached: true}
	first := start(t, spec)
	before := pids(first)
	check(t, first.Signal(2, syscall.SIGKILL)) // and do not wait for it to die

	spec.Settings = nil
	second := start(t, spec)
	after := pids(second)
	if after[0] != before[0] || after[1] == before[1] || after[1] == 0 || after[2] != before[2] {
		t.Errorf("process ids went from %v to %v", before, after)
	}
	if got := nodeConfig(t, second.Nodes()[1]).NumPartitions; got != 7 {
		t.Errorf("the restarted node has num.partitions=%d", got)
	}
}

func TestSettingsChangeOnlyWhileStoppedAndShapeNever(t *testing.T) {
	spec := Spec{Dir: t.TempDir(), Brokers: 1, Settings: set("num.partitions", "7")}
	c := start(t, spec)
	spec.Settings = set("max.connections", "9")
	_, err := Start(t.Context(), spec)
	wantError(t, err, "stop it first")
	_, err = Start(t.Context(), Spec{Dir: spec.Dir, Brokers: 2})
	wantError(t, err, "brokers=1")

	check(t, c.Stop(t.Context()))
	if cfg := nodeConfig(t, start(t, spec).Nodes()[0]); cfg.NumPartitions != 7 || cfg.MaxConnections != 9 {
		t.Errorf("got %+v", cfg)
	}
}

func TestACopiedFolderRunsOnItsOwnData(t *testing.T) {
	original := start(t, Spec{Dir: t.TempDir(), Brokers: 1})
	spec := original.Spec()
	spec.Dir = t.TempDir()
	check(t, os.CopyFS(spec.Dir, os.DirFS(original.Spec().Dir)))
	_, err := Start(t.Context(), spec)
	wantError(t, err, "address already in use")
	check(t, original.Stop(t.Context()))
	if got := nodeConfig(t, start(t, spec).Nodes()[0]).DataDir; !strings.HasPrefix(got, spec.Dir) {
		t.Errorf("the copy in %s uses %s", spec.Dir, got)
	}
}

func TestBadSpecsAreRefusedBeforeAnythingIsWritten(t *testing.T) {
	for want, spec := range map[string]Spec{
		"at least 1 broker":              {},
		"at most 100 nodes":              {Brokers: 100, Controllers: 1},
		"first port":                     {Brokers: 3, Port: 65500},
		"nearest is min.insync.replicas": {Brokers: 1, Settings: set("min.insync.replica", "2")},
		"sets this for each node":        {Brokers: 1, Settings: set("log.dirs", "x")},
	} {
		spec.Dir = filepath.Join(t.TempDir(), "new")
		_, err := Start(t.Context(), spec)
		wantError(t, err, want)
		if _, statErr := os.Stat(spec.Dir); statErr == nil || !errors.As(err, new(*SpecError)) {
			t.Errorf("%s: the folder was made, or %T is no SpecError", want, err)
		}
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	port, err := freePorts(layout{Brokers: 2})
	check(t, err)
	taken, err := net.Listen("tcp", loopback(port+101))
	check(t, err)
	defer taken.Close()
	_, err = Start(t.Context(), Spec{Dir: t.TempDir(), Brokers: 2, Port: port})
	wantError(t, err, "node 2 cannot have its port: listen tcp "+loopback(port+101))
}

func TestAFailedStartQuotesTheLogAndLeavesNothingRunning(t *testing.T) {
	port, err := freePorts(layout{Brokers: 3})
	check(t, err)
	spec := Spec{Dir: t.TempDir(), Brokers: 3, Port: port, Settings: set("broker.rack", "crash"), Detached: true}
	_, err = Start(t.Context(), spec)
	wantError(t, err, "node 2 exited (exit status 1)")
	wantError(t, err, "the disk is on fire")

	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	spec.Settings = set("broker.rack", "mute")
	_, err = Start(ctx, spec)
	wantError(t, err, "is not ready")

	// A survivor would hold its port, and a record the old shape.
	start(t, Spec{Dir: spec.Dir, Brokers: 2, Controllers: 1, Port: port})
}

func TestAStalePIDIsNeverSignalled(t *testing.T) {
	c := start(t, Spec{Dir: t.TempDir(), Brokers: 1})
	bystander := start(t, Spec{Dir: t.TempDir(), Brokers: 1})
	check(t, c.Kill())
	check(t, os.WriteFile(c.Nodes()[0].pidFile(), fmt.Appendln(nil, pids(bystander)[0]), 0o644))

	opened, err := Open(c.Spec().Dir)
	check(t, err)
	check(t, opened.Stop(t.Context()))
	check(t, opened.Kill())
	_, err = askMetadata(t.Context(), bystander.Bootstrap()[0], false)
	check(t, err)
}

func TestAnOpenedClusterStopsCleanlyEvenIfPaused(t *testing.T) {
	c := start(t, Spec{Dir: t.TempDir(), Brokers: 2, Detached: true})
	check(t, c.Signal(1, syscall.SIGSTOP))
	opened, err := Open(c.Spec().Dir)
	check(t, err)
	check(t, opened.Stop(t.Context()))
	for _, n := range opened.Nodes() {
		if log := readFile(t, n.LogFile()); n.PID != 0 || !strings.Contains(log, "stopped by") {
			t.Errorf("node %d has process %d and the log %q", n.ID, n.PID, log)
		}
	}
}

func TestANodeJustLaunchedCanBeStopped(t *testing.T) {
	c := start(t, Spec{Dir: t.TempDir(), Brokers: 1})
	check(t, c.KillNodes(1))
	check(t, c.RestartNode(1))
	check(t, c.Stop(t.Context()))
}

func TestNodesDieWithAKilledHarness(t *testing.T) {
	dir := t.TempDir()
	harness := exec.Command(must(os.Executable()), "harness", dir)
	defer must(harness.StdinPipe()).Close()
	output := bufio.NewReader(must(harness.StdoutPipe()))
	harness.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, harness.Start())
	_, err := output.ReadString('\n')
	check(t, err)
	c, err := Open(dir)
	check(t, err)
	defer func() { check(t, c.Kill()) }()
	processes := c.allRunning()
	if len(processes) != 2 {
		t.Fatalf("found %d nodes", len(processes))
	}
	for _, p := range processes {
		if group, err := syscall.Getpgid(p.pid); err != nil || group == harness.Process.Pid {
			t.Errorf("Ctrl-C would reach node %d: group %d, error %v", p.node.ID, group, err)
		}
	}
	check(t, c.Signal(1, syscall.SIGSTOP))

	check(t, harness.Process.Kill())
	wantError(t, harness.Wait(), "killed")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for _, p := range processes {
		check(t, p.wait(ctx))
	}
}

func TestCPUTimeNeverFallsAcrossFaults(t *testing.T) {
	c := start(t, Spec{Dir: t.TempDir(), Brokers: 2})
	var last time.Duration
	for i, step := range []func() error{
		func() error { return nil },
		func() error { return c.KillNodes(1) },
		func() error { return c.StopNode(t.Context(), 2) },
		func() error { return errors.Join(c.RestartNode(1), c.RestartNode(2), c.AwaitReady(t.Context())) },
	} {
		check(t, step())
		used, err := c.CPU()
		check(t, err)
		if used < last-2*time.Microsecond { // a dead process's time is rounded
			t.Errorf("step %d: CPU time fell from %s to %s", i, last, used)
		}
		last = used
	}
	if last == 0 {
		t.Error("four processes started without using CPU time")
	}
	wantError(t, c.RestartNode(1), "already running")
}

func TestStatusShowsNodesAndReplicas(t *testing.T) {
	nodes := layout{Brokers: 3, Controllers: 1, Port: 9092}.nodes()
	nodes[0].PID, nodes[1].PID, nodes[3].PID = 11, 12, 14
	reply := &kmsg.MetadataResponse{Topics: []kmsg.MetadataResponseTopic{{
		Topic: kmsg.StringPtr("t"),
		Partitions: []kmsg.MetadataResponseTopicPartition{
			{Partition: 1, Leader: -1, Replicas: []int32{3}},
			{Partition: 0, Leader: 2, Replicas: []int32{2, 3, 1}, ISR: []int32{2}},
		},
	}}}
	var got strings.Builder
	check(t, writeStatus(&got, nodes, []*kmsg.MetadataResponse{nil, reply, nil, nil}))
	const want = `NODE  ROLES       STATE          PID  ADDRESS         RACK
1     broker      not answering  11   127.0.0.1:9092  rack-1
2     broker      up             12   127.0.0.1:9093  rack-2
3     broker      down           -    127.0.0.1:9094  rack-3
4     controller  up             14   127.0.0.1:9195  rack-4

TOPIC  PARTITION  LEADER  ASSIGNED  IN-SYNC  OUT-OF-SYNC
t      0          2       2,3,1     2        3,1
t      1          none    3         -        3
`
	if got.String() != want {
		t.Errorf("got\n%s", got.String())
	}
}
