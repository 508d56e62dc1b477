package bench

import (
	"context"
	"os"
	"time"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/result"
)

// nodeUsage is what the system, the files and the metrics tell of the nodes that a run started. What is not known is nil or zero.
type nodeUsage struct {
	descriptors int // at the window's end
	disk        *diskUsage
	held        []holding // through a long window
	files       logFiles  // after the trial
	cleaning    cleaning
}

type diskUsage struct {
	read    uint64 // within the window
	written uint64 // from the trial's start to the window's end
}

// watchNodes adds to a trial's hooks what fills u. Finish completes it once the load has run.
func (t trial) watchNodes(ctx context.Context, hooks *load.Hooks, u *nodeUsage) (finish func()) {
	started, ok := t.target.(startedTarget)
	if !ok {
		return func() {}
	}
	nodes, opened, closed := started.cluster, hooks.WindowStart, hooks.WindowEnd
	cleaned := func() cleaning { return cleaning{} }
	if t.config.NeedsMetrics() {
		cleaned = watchCleaners(ctx, t.profileAddresses())
	}
	_, writtenBefore, errBefore := nodes.DiskBytes()
	var readBefore uint64
	var errOpened error
	held := func() []holding { return nil }
	hooks.WindowStart = func() {
		readBefore, _, errOpened = nodes.DiskBytes()
		if t.spec.HasLongWindow() {
			held = sampleHoldings(ctx, nodes, max(time.Second, t.spec.Duration/maxHoldings))
		}
		opened()
	}
	hooks.WindowEnd = func() {
		closed()
		u.held = held()
		u.descriptors, _ = nodes.Descriptors()
		// A process that is started again counts from nothing.
		if read, written, err := nodes.DiskBytes(); err == nil && errBefore == nil && errOpened == nil && len(t.config.Faults) == 0 {
			u.disk = &diskUsage{read: read - readBefore, written: written - writtenBefore}
		}
	}
	return func() { u.files, u.cleaning = surveyLogs(nodes.Nodes(), t.topicPrefix), cleaned() }
}

func surveyLogs(nodes []cluster.Node, topicPrefix string) (files logFiles) {
	for _, node := range nodes {
		files.add(os.DirFS(node.DataDir()), topicPrefix)
	}
	return files
}

func (f figures) addNodes(o *observation) {
	u := o.nodes
	if u.descriptors > 0 {
		f[result.Descriptors] = float64(u.descriptors)
	}
	if u.disk != nil && u.disk.written > 0 { // Nothing is counted for logs in memory.
		f[result.DiskReadMBPerSecond] = o.PerSecond(int64(u.disk.read)) / 1e6
		f.addRatio(result.WriteAmplification, float64(u.disk.written), float64(o.Produced))
	}
	if u.files.log > 0 {
		f[result.LogSize] = float64(u.files.log) / 1e6
	}
	f.addRatio(result.IndexSize, float64(u.files.offsetIndex)/1e6, float64(u.files.sealed)/1e9)
	f.addRatio(result.TimeIndexSize, float64(u.files.timeIndex)/1e6, float64(u.files.sealed)/1e9)
	if u.cleaning.passes > 0 {
		f[result.CleanerPasses] = u.cleaning.passes
	}
	f.addRatio(result.MapBytesPerKey, u.cleaning.mapBytes, u.cleaning.keys)
}
