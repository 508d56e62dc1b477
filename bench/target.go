package bench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

// target is what can be done to a cluster beyond speaking Kafka's protocol to it.
type target interface {
	bootstrap() []string
	// cpu is the processor time that its nodes have used, if that can be known.
	cpu() (time.Duration, bool)
	// memory is the bytes that its nodes hold outside the page cache, if that can be known.
	memory() (uint64, bool)
	// profileAddresses are where its nodes serve profiles, if they do.
	profileAddresses() []string
	// evict drops from the page cache the files of the topics whose names start so.
	evict(topicPrefix string) error
	// failure names a node that is down.
	failure() error
	// holds reports whether a topic whose name starts so may still take up disk.
	holds(topicPrefix string) bool
	// release gives it up, with whatever the run has put on it.
	release(ctx context.Context, a *admin) error
}

// startedTarget is a cluster of local processes that belongs to the run.
type startedTarget struct {
	cluster *cluster.Cluster
	dir     string
}

func (f *fleet) startTarget(ctx context.Context, c *suite.Config) (target, error) {
	dir, err := os.MkdirTemp(f.dir, "cluster-")
	if err != nil {
		return nil, err
	}
	spec := cluster.Spec{Dir: dir, Binary: f.binary, Brokers: c.Brokers, Controllers: c.Controllers, Settings: c.Broker, Metrics: f.metrics || c.NeedsMetrics()}
	spec.Links = c.Faults.ActsOnLinks()
	switch c.Target {
	case suite.Kafka:
		spec.KafkaHome = f.kafkaHome
	case suite.Chain:
		spec.Chain, spec.Metrics = true, false
	}
	started, err := cluster.Start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("starting a cluster: %w", err)
	}
	return startedTarget{started, dir}, nil
}

func (t startedTarget) bootstrap() []string { return t.cluster.Bootstrap() }

func (t startedTarget) cpu() (time.Duration, bool) {
	used, err := t.cluster.CPU()
	return used, err == nil
}

func (t startedTarget) memory() (uint64, bool) {
	used, err := t.cluster.Memory()
	return used, err == nil
}

func (t startedTarget) profileAddresses() (addresses []string) {
	for _, node := range t.cluster.Nodes() {
		if node.MetricsAddress != "" {
			addresses = append(addresses, node.MetricsAddress)
		}
	}
	return addresses
}

func (t startedTarget) evict(topicPrefix string) error {
	files, err := fs.Glob(os.DirFS(t.dir), "node-*/data/"+topicPrefix+"*/*")
	if len(files) == 0 {
		return errors.Join(err, errors.New("found no files to evict from the page cache"))
	}
	for _, name := range files {
		if err := scratch.Evict(filepath.Join(t.dir, name)); err != nil {
			return fmt.Errorf("evicting the backlog from the page cache: %w", err)
		}
	}
	return nil
}

func (t startedTarget) failure() error {
	for _, node := range t.cluster.Nodes() {
		if node.PID == 0 {
			return fmt.Errorf("node %d died%s", node.ID, lastWords(node.LogFile()))
		}
	}
	return nil
}

// lastWords quotes from a log, which is about to be deleted, its panic or else its last line.
func lastWords(logFile string) string {
	log, _ := os.ReadFile(logFile)
	last := ""
	for line := range strings.Lines(string(log)) {
		last = fmt.Sprintf("; its log ends: %.300s", strings.TrimSpace(line))
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			break
		}
	}
	return last
}

// holds also looks at open files, because a deleted file keeps its blocks until it is closed.
func (t startedTarget) holds(topicPrefix string) bool {
	for _, node := range t.cluster.Nodes() {
		entries, _ := os.ReadDir(node.DataDir())
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.Contains(e.Name(), topicPrefix) }) {
			return true
		}
		open, _ := (&process.Process{Pid: int32(node.PID)}).OpenFiles() // Only Linux tells.
		if slices.ContainsFunc(open, func(f process.OpenFilesStat) bool { return strings.Contains(f.Path, topicPrefix) }) {
			return true
		}
	}
	return false
}

// release kills the nodes, since a clean stop would only sync what is deleted next.
func (t startedTarget) release(context.Context, *admin) error {
	return errors.Join(t.cluster.Kill(), os.RemoveAll(t.dir))
}

// runningTarget is somebody else's cluster. The run touches only its own topics there.
type runningTarget struct {
	address     string
	topicPrefix string
}

func (t runningTarget) bootstrap() []string      { return []string{t.address} }
func (runningTarget) cpu() (time.Duration, bool) { return 0, false }
func (runningTarget) memory() (uint64, bool)     { return 0, false }
func (runningTarget) profileAddresses() []string { return nil }
func (runningTarget) evict(string) error         { return errors.ErrUnsupported }
func (runningTarget) failure() error             { return nil }
func (runningTarget) holds(string) bool          { return false }

func (t runningTarget) release(ctx context.Context, a *admin) error {
	if err := a.deleteTopicsLike(ctx, t.topicPrefix); err != nil {
		return fmt.Errorf("topics named %s* may be left on %s: %w", t.topicPrefix, t.address, err)
	}
	return nil
}
