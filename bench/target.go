package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

// target is what can be done to a cluster beyond speaking Kafka's protocol to it.
type target interface {
	bootstrap() []string
	// cpu is the processor time that its nodes have used, if that can be known.
	cpu() (time.Duration, bool)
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

func startTarget(ctx context.Context, c *suite.Config, binary, parent string) (target, error) {
	dir, err := os.MkdirTemp(parent, "cluster-")
	if err != nil {
		return nil, err
	}
	started, err := cluster.Start(ctx, cluster.Spec{
		Dir: dir, Binary: binary, Brokers: c.Brokers, Controllers: c.Controllers, Settings: c.Broker,
	})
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
func (runningTarget) failure() error             { return nil }
func (runningTarget) holds(string) bool          { return false }

func (t runningTarget) release(ctx context.Context, a *admin) error {
	if err := a.deleteTopicsLike(ctx, t.topicPrefix); err != nil {
		return fmt.Errorf("topics named %s* may be left on %s: %w", t.topicPrefix, t.address, err)
	}
	return nil
}
