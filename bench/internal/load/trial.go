package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/engine/record"
)

// trial is the state that the workloads share.
type trial struct {
	spec   Spec
	target Target
	hooks  Hooks
	origin time.Time // of the trial's one monotonic clock
	filler filler
	tally  *tally

	ctx   context.Context
	abort context.CancelCauseFunc

	cluster    *cluster
	topics     []*topic
	partitions []*partition
	producers  []*producer
	consumers  *readers
	released   chan struct{} // closed when the consumers may read past the first marker
	release    func()
	injected   func() // waits for Hooks.Inject to return

	start, end edge
	untimed    struct{ wall, cpu time.Duration } // of the time between them
	result     Measurement
}

func newTrial(ctx context.Context, spec Spec, target Target, hooks Hooks) *trial {
	t := &trial{
		spec: spec, target: target, hooks: hooks,
		origin: time.Now(), filler: newFiller(spec), tally: newTally(),
		consumers: &readers{cancel: func() {}}, released: make(chan struct{}), injected: func() {},
	}
	t.release = sync.OnceFunc(func() { close(t.released) })
	t.ctx, t.abort = context.WithCancelCause(ctx)
	return t
}

func (t *trial) now() time.Duration { return time.Since(t.origin) }

func (t *trial) hasFaults() bool { return t.hooks.Heal != nil }

func (t *trial) evict() error {
	if t.hooks.Evict == nil {
		return nil
	}
	return t.hooks.Evict()
}

func (t *trial) run() error {
	err := t.setUp()
	if err != nil {
		err = fmt.Errorf("setting up: %w", err)
	} else {
		t.tally.forgetErrors()
		err = map[Workload]func() error{Stream: t.stream, Readback: t.readback, Seek: t.seek, Compact: t.compact}[t.spec.Workload]()
	}
	if cause := context.Cause(t.ctx); cause != nil {
		return cause
	}
	return err
}

// setUp returns once a record has gone all the way through every partition,
// so that nothing in the window waits for a connection or a new follower.
func (t *trial) setUp() error {
	client, err := t.newClient(kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	t.cluster = &cluster{client: client, names: t.target.Topics, topics: map[string]*topic{}, brokers: map[int32]string{}, racks: map[int32]string{}}
	ctx, cancel := context.WithTimeout(t.ctx, t.spec.Drain)
	defer cancel()
	if err := t.awaitLeaders(ctx); err != nil {
		return err
	}
	if err := sendMarkers(ctx, client, t.partitions, readyMarker()); err != nil {
		return err
	}
	if t.spec.FillBytes() == 0 {
		t.release()
	}
	if t.spec.Consumers > 0 && (t.spec.Workload == Stream || t.spec.Workload == Readback) {
		t.consumers = t.startConsumers(t.spec.Subscriptions)
	}
	if err := t.startProducers(ctx); err != nil {
		return err
	}
	return t.awaitReaders(t.ctx, t.consumers.views(), slices.Repeat([]int64{1}, len(t.partitions)), t.spec.Drain)
}

func (t *trial) awaitLeaders(ctx context.Context) (err error) {
	for wait := pollInterval; ; wait = min(2*wait, metadataAge) {
		topics, partitions, failure := t.cluster.discover(ctx)
		if failure == nil {
			t.topics, t.partitions = topics, partitions
			return nil
		}
		if err == nil || ctx.Err() == nil {
			err = failure
		}
		if !await.Time(ctx, wait) {
			return err
		}
	}
}

func (t *trial) close() {
	t.abort(errors.New("the trial has ended"))
	t.injected()
	t.closeProducers()
	t.consumers.stop()
	if t.cluster != nil {
		t.cluster.client.Close()
	}
}

// edge is the state of the trial at one end of the window.
type edge struct {
	at, cpu time.Duration
	totals  totals
}

func (t *trial) edge() edge {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only on bad arguments
	return edge{at: t.now(), cpu: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), totals: t.tally.snapshot()}
}

func (t *trial) openWindow() {
	if t.hooks.WindowStart != nil {
		t.hooks.WindowStart()
	}
	t.start = t.edge()
	t.release()
}

func (t *trial) closeWindow() {
	t.end = t.edge()
	if t.hooks.WindowEnd != nil {
		t.hooks.WindowEnd()
	}
	t.result.Window = t.end.at - t.start.at - t.untimed.wall
	t.result.GeneratorCPU = t.end.cpu - t.start.cpu - t.untimed.cpu
	t.result.Produced = (t.end.totals.acked + t.end.totals.written) * int64(t.spec.RecordSize)
	t.result.Fetched = t.end.totals.fetched.since(t.start.totals.fetched)
}

// offTheClock leaves the time and the processors that do takes out of the open window.
func (t *trial) offTheClock(do func() error) error {
	from := t.edge()
	resume := func() {}
	if t.hooks.Untimed != nil {
		resume = t.hooks.Untimed()
	}
	err := do()
	resume()
	to := t.edge()
	t.untimed.wall, t.untimed.cpu = t.untimed.wall+to.at-from.at, t.untimed.cpu+to.cpu-from.cpu
	return err
}

// windowLeft is how much of the duration is still to be timed. So that a window
// cannot be nearly all pauses, none is left once they have lasted twice the duration.
func (t *trial) windowLeft() time.Duration {
	if t.untimed.wall > 2*t.spec.Duration {
		return 0
	}
	return t.spec.Duration - (t.now() - t.start.at - t.untimed.wall)
}

const (
	minSampleInterval = 100 * time.Millisecond
	maxSamples        = 2000
	// hopelessAfter is how long errors without a single success go on before the trial stops.
	hopelessAfter = time.Second
)

// observe keeps the time line until stop is called, and aborts a trial in which nothing works.
func (t *trial) observe() (stop func()) {
	ctx, cancel := context.WithCancel(t.ctx)
	began, before := t.now(), t.tally.snapshot()
	t.tally.startTimeline(began)
	interval := max(minSampleInterval, (t.spec.Warmup+t.spec.Duration)/maxSamples)
	var running sync.WaitGroup
	running.Go(func() {
		for await.Time(ctx, interval) {
			now := t.now()
			t.tally.sample(now)
			totals := t.tally.snapshot()
			worked := totals.acked+totals.written > before.acked+before.written
			explained := t.hasFaults() && now-began > t.spec.Warmup
			hopeless := now-began > t.spec.Drain+t.spec.Linger || now-began > hopelessAfter && t.tally.first() != nil
			if totals.sent > before.sent && !worked && !explained && hopeless {
				t.abort(errNothingWorks)
			}
		}
		t.tally.sample(t.now())
	})
	return sync.OnceFunc(func() {
		cancel()
		running.Wait()
	})
}

var errNothingWorks = errors.New("no record was accepted")

// report completes the measurement of a trial that has been closed.
func (t *trial) report(failure error) *Measurement {
	m, tally := t.result, t.tally
	tally.mu.Lock()
	defer tally.mu.Unlock()
	m.Bytes = m.Records * int64(t.spec.RecordSize)
	m.Errors = maps.Clone(tally.errors)
	if tally.firstError != nil {
		m.FirstError = tally.firstError.Error()
	}
	if failure != nil {
		m.Invalid = failure.Error()
		if m.FirstError != "" {
			m.Invalid += "; the first error was: " + m.FirstError
		}
	}
	if tally.ack.window.TotalCount() > 0 {
		m.Ack = tally.ack.window
	}
	m.AckThirds = tally.ack.thirds.histograms()
	if tally.endToEnd.window.TotalCount() > 0 {
		m.EndToEnd = tally.endToEnd.window
	}
	if t.spec.Compression != record.None && tally.wireBytes > 0 {
		m.CompressionRatio = new(float64(tally.plainBytes) / float64(tally.wireBytes))
	}
	m.Timeline = tally.timeline
	for i := range m.Timeline {
		m.Timeline[i].At -= t.start.at
	}
	if failure == nil {
		m.Saturated = !t.hasFaults() && saturated(t.spec, &m)
		m.GeneratorBound = generatorBound(&m, tally.busiest, runtime.GOMAXPROCS(0), t.cluster.isLocal())
	}
	m.Warnings = append(m.Warnings, warnings(t.spec, &m, t.hasFaults())...)
	return &m
}
