package cleaner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/vfs"
)

// Config holds the log.cleaner settings of a broker.
type Config struct {
	Threads           int   // Passes at a time. With 0 nothing is cleaned.
	DedupeBufferBytes int64 // For all offset maps together; the threads divide it.
	EntryBytes        int   // WideEntry or NarrowEntry.
	LoadFactor        float64
	MaxBytesPerSecond float64       // Read and written by all threads together; +Inf is unlimited.
	Backoff           time.Duration // How long an idle pool waits before it looks again.
}

// minBackoff keeps a backoff of 0 from taking a whole CPU.
const minBackoff = 10 * time.Millisecond

// Stats is a pool's state, for metrics.
type Stats struct {
	Totals
	Passes        int64 // That ran to their end, partial ones included.
	PartialPasses int64 // In which the offset map filled.
	AbortedPasses int64 // That were cancelled, or overtaken by a truncation or deletion.
	Busy          time.Duration
	Running       int
	// Each pass that ran to its end adds the keys in its map and the size that the map grew to.
	MapKeys, MapBytes int64
	MaxMapLoad        float64 // The largest share of a map's entries that a pass has filled.
	MaxDirtyRatio     float64 // Among the waiting candidates, when the pool last looked.
	SetAside          []Failure
}

// Failure is why a partition is no longer cleaned. It is tried again when the
// broker restarts, or after it has ceased to be a candidate for a while.
type Failure struct {
	Partition engine.PartitionID
	Err       error
}

// Pool cleans logs in the background, the dirtiest first.
type Pool struct {
	candidates func() []Candidate
	logger     *slog.Logger
	throttle   *throttle
	wake       chan struct{}
	finished   chan outcome
	stop       context.CancelFunc
	stopped    chan struct{}

	mu     sync.Mutex
	config Config
	stats  Stats

	// The rest belongs to the dispatch goroutine.
	logs    map[*engine.Log]*logState
	running int
}

type logState struct {
	cancel    context.CancelFunc // Set while a pass runs.
	threads   int                // Among how many the running pass's map budget was divided,
	budget    int64              // and that budget.
	partial   bool               // The map filled, so the log stays due until the job is done.
	notBefore time.Time
	failure   error
}

type outcome struct {
	log    *engine.Log
	report Report
	took   time.Duration
	err    error
}

// Start starts a pool. Whenever it looks for work it calls candidates, from one
// goroutine, for every log that is to be compacted. A pass over a log that is no
// longer among them is cancelled.
func Start(config Config, candidates func() []Candidate, logger *slog.Logger) *Pool {
	ctx, stop := context.WithCancel(context.Background())
	p := &Pool{
		candidates: candidates, logger: logger, throttle: newThrottle(config.MaxBytesPerSecond),
		wake: make(chan struct{}, 1), finished: make(chan outcome), stop: stop, stopped: make(chan struct{}),
		config: config, logs: map[*engine.Log]*logState{},
	}
	go p.dispatch(ctx)
	return p
}

// Nudge makes the pool look at its candidates now. It never blocks.
func (p *Pool) Nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Reconfigure changes the settings. A new throttle applies to running passes; a
// change of Threads or DedupeBufferBytes restarts them.
func (p *Pool) Reconfigure(config Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.config = config
	p.throttle.setRate(config.MaxBytesPerSecond)
	p.Nudge()
}

// Stats returns the pool's counters.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	stats.SetAside = slices.Clone(stats.SetAside)
	return stats
}

// Close cancels the running passes and waits for them.
func (p *Pool) Close() {
	p.stop()
	<-p.stopped
}

func (p *Pool) dispatch(ctx context.Context) {
	defer close(p.stopped)
	for ctx.Err() == nil {
		config := p.currentConfig()
		p.assign(ctx, config)
		select {
		case o := <-p.finished:
			p.settle(o)
		case <-p.wake:
		case <-time.After(max(config.Backoff, minBackoff)):
		case <-ctx.Done():
		}
	}
	for p.running > 0 {
		p.settle(<-p.finished)
	}
}

func (p *Pool) currentConfig() Config {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.config
}

// assign gives the free threads the dirtiest logs that are due.
func (p *Pool) assign(ctx context.Context, config Config) {
	candidates := p.candidates()
	if settled := p.retire(candidates, config); !settled {
		return // A new map must wait until the memory of the cancelled ones is back.
	}
	now := time.Now()
	type ranked struct {
		Candidate
		need
	}
	var due []ranked
	var maxRatio float64
	for _, c := range candidates {
		state := p.logs[c.Log]
		if state.cancel != nil || state.failure != nil {
			continue
		}
		p.rollIfOverdue(c)
		need := c.assess(now)
		maxRatio = max(maxRatio, need.dirtyRatio)
		if (need.due || state.partial && need.dirtyRatio > 0) && !now.Before(state.notBefore) {
			due = append(due, ranked{c, need})
		}
	}
	slices.SortStableFunc(due, func(a, b ranked) int { return cmp.Compare(b.dirtyRatio, a.dirtyRatio) })
	for _, next := range due[:min(len(due), max(0, config.Threads-p.running))] {
		p.launch(ctx, next.Candidate, config)
	}
	p.publish(func(s *Stats) { s.MaxDirtyRatio = maxRatio })
}

// rollIfOverdue keeps MaxLag on a log too quiet to roll by itself.
func (p *Pool) rollIfOverdue(c Candidate) {
	if !c.Policy.hasMaxLag() {
		return
	}
	if err := c.Log.RollIfOlder(c.Policy.MaxLag); err != nil && !errors.Is(err, engine.ErrClosed) {
		p.logger.Warn("cannot roll a segment for compaction", "partition", c.Log.ID().String(), "error", err)
	}
}

// retire makes p.logs follow the candidates, and cancels the passes that they or
// the settings have outdated. It reports whether there were none.
func (p *Pool) retire(candidates []Candidate, config Config) (settled bool) {
	wanted := make(map[*engine.Log]bool, len(candidates))
	for _, c := range candidates {
		wanted[c.Log] = true
		if p.logs[c.Log] == nil {
			p.logs[c.Log] = &logState{}
		}
	}
	maps.DeleteFunc(p.logs, func(log *engine.Log, state *logState) bool { return !wanted[log] && state.cancel == nil })
	settled = true
	for log, state := range p.logs {
		if state.cancel != nil && (!wanted[log] || state.threads != config.Threads || state.budget != config.DedupeBufferBytes) {
			state.cancel()
			settled = false
		}
	}
	return settled
}

func (p *Pool) launch(ctx context.Context, c Candidate, config Config) {
	ctx, cancel := context.WithCancel(ctx)
	state := p.logs[c.Log]
	state.cancel, state.threads, state.budget = cancel, config.Threads, config.DedupeBufferBytes
	p.running++
	options := Options{
		Now: time.Now(), Overlap: true,
		Map:  MapConfig{Bytes: config.DedupeBufferBytes / int64(config.Threads), EntryBytes: config.EntryBytes, LoadFactor: config.LoadFactor},
		Pace: func(bytes int) error { return p.throttle.wait(ctx, bytes) },
	}
	rand.Read(options.Map.HashKey[:])
	go func() {
		defer cancel()
		report, err := Clean(c, options)
		p.finished <- outcome{c.Log, report, time.Since(options.Now), err}
	}()
}

// settle records how a pass ended.
func (p *Pool) settle(o outcome) {
	state := p.logs[o.log]
	logger := p.logger.With("partition", o.log.ID().String())
	state.cancel = nil
	p.running--
	rest := time.Now().Add(max(p.currentConfig().Backoff, minBackoff))
	aborted := false
	switch {
	case o.err == nil:
		state.partial = o.report.Partial
		logger.Info("compacted", "to", o.report.To, "partial", o.report.Partial, "keys", o.report.Keys,
			"removed", o.report.RecordsRemoved, "read", o.report.BytesRead, "written", o.report.BytesWritten, "took", o.took)
	case errors.Is(o.err, context.Canceled):
		aborted = true
	case errors.Is(o.err, engine.ErrAborted):
		aborted, state.notBefore = true, rest
	case errors.Is(o.err, errOffsetMap), vfs.OutOfDescriptors(o.err): // No fault of the log.
		state.notBefore = rest
		logger.Error("compaction is put off", "error", o.err)
	default:
		state.failure = o.err
		logger.Error("partition set aside: it is no longer compacted", "error", o.err)
	}
	p.publish(func(s *Stats) { s.count(o, aborted) })
}

func (s *Stats) count(o outcome, aborted bool) {
	s.add(o.report.Totals)
	s.Busy += o.took
	if aborted {
		s.AbortedPasses++
	}
	if o.err != nil {
		return
	}
	s.Passes++
	s.MapKeys += o.report.Keys
	s.MapBytes += o.report.MapBytes
	s.MaxMapLoad = max(s.MaxMapLoad, o.report.MapLoad)
	if o.report.Partial {
		s.PartialPasses++
	}
}

func (p *Pool) publish(update func(*Stats)) {
	var setAside []Failure
	for log, state := range p.logs {
		if state.failure != nil {
			setAside = append(setAside, Failure{log.ID(), state.failure})
		}
	}
	slices.SortFunc(setAside, func(a, b Failure) int { return cmp.Compare(a.Partition.String(), b.Partition.String()) })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Running, p.stats.SetAside = p.running, setAside
	update(&p.stats)
}
