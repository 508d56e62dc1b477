//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
	"github.com/highwater-log/highwater/replica/config"
)

// patience bounds every wait. It is long because the machine may be loaded.
const patience = 2 * time.Minute

var (
	scratch   string // Holds the program and the clusters.
	highwater string // The program.
)

// The clusters that tests share, each started on first use.
var (
	// trio is what users get from `highwater cluster start`.
	trio = &sharedCluster{name: "trio", spec: cluster.Spec{Brokers: 3}}
	// lone and oracle are one node each of highwater and of Kafka, set up alike.
	lone   = &sharedCluster{name: "lone", spec: cluster.Spec{Brokers: 1, Settings: entries(loneSettings...)}}
	oracle = &sharedCluster{name: "oracle", spec: cluster.Spec{Brokers: 1, Settings: entries(append(loneSettings,
		"controller.quorum.append.linger.ms=0", "group.coordinator.append.linger.ms=0",
		"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1", "transaction.state.log.num.partitions=1")...)}}

	loneSettings = []string{"group.initial.rebalance.delay.ms=0", "offsets.topic.num.partitions=1", "log.cleaner.backoff.ms=100"}
)

func TestMain(m *testing.M) {
	defer tearDown()
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		tearDown()
		os.Exit(1)
	}
	m.Run()
}

func setUp() (err error) {
	if err := findPrograms(); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "highwater-interop-"); err != nil {
		return err
	}
	highwater, oracle.spec.KafkaHome = filepath.Join(scratch, "highwater"), kafkaHome
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", highwater, "../..").CombinedOutput(); err != nil {
		return fmt.Errorf("building highwater: %w\n%s", err, out)
	}
	return nil
}

func tearDown() {
	for _, c := range []*sharedCluster{trio, lone, oracle} {
		if c.running != nil {
			_ = c.running.Kill() // Nodes die with this process in any case.
		}
	}
	_ = os.RemoveAll(scratch)
}

type sharedCluster struct {
	name    string
	spec    cluster.Spec
	once    sync.Once
	running *cluster.Cluster
	err     error
}

func (c *sharedCluster) get(t testing.TB) *cluster.Cluster {
	t.Helper()
	c.once.Do(func() {
		spec := c.spec
		if spec.Dir = filepath.Join(scratch, c.name); spec.KafkaHome == "" {
			spec.Binary = highwater
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*patience) // On a loaded machine, Kafka takes minutes.
		defer cancel()
		c.running, c.err = cluster.Start(ctx, spec)
	})
	testkit.Must(t, c.err)
	return c.running
}

func (c *sharedCluster) address(t testing.TB) string {
	t.Helper()
	return c.get(t).Bootstrap()[0]
}

func entries(settings ...string) (list []config.Entry) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		list = append(list, config.Entry{Name: name, Value: value})
	}
	return list
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s until %s", patience, what)
		}
		time.Sleep(pause)
	}
}

// ownCluster is for a test that sets a cluster up differently, or stops its nodes.
func ownCluster(t testing.TB, brokers int, settings ...string) *sharedCluster {
	t.Helper()
	return startOwn(t, cluster.Spec{Brokers: brokers, Settings: entries(settings...)})
}

func startOwn(t testing.TB, spec cluster.Spec) *sharedCluster {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "own-")
	testkit.Must(t, err)
	c := &sharedCluster{name: filepath.Base(dir), spec: spec}
	running := c.get(t)
	t.Cleanup(func() { testkit.Must(t, running.Kill()) })
	return c
}
