package load

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/twmb/franz-go/pkg/kerr"
)

// maxLatency is far beyond any wait that a trial can make, so the histograms drop nothing.
const maxLatency = 365 * 24 * time.Hour

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, int64(maxLatency), 3)
}

func recordLatency(h *hdrhistogram.Histogram, latency time.Duration, count int64) {
	_ = h.RecordValues(int64(min(max(latency, 0), maxLatency)), count) // in range, so it cannot fail
}

// meter times one kind of event.
type meter struct {
	window *hdrhistogram.Histogram // of the measured phase
	thirds *thirds                 // likewise; nil unless the window is long
	// Since the last sample of the time line.
	count   int64
	sum     float64
	slowest time.Duration
}

func (m *meter) observe(now time.Duration, runs []run) (records int64) {
	for _, r := range runs {
		latency := now - r.due
		if r.phase == measured {
			recordLatency(m.window, latency, r.count)
			m.thirds.observe(r, latency)
		}
		records += r.count
		m.sum += float64(latency) * float64(r.count)
		m.slowest = max(m.slowest, latency)
	}
	m.count += records
	return records
}

func (m *meter) sample() (mean, slowest time.Duration) {
	if m.count > 0 {
		mean, slowest = time.Duration(m.sum/float64(m.count)), m.slowest
	}
	*m = meter{window: m.window, thirds: m.thirds}
	return mean, slowest
}

// totals counts records since the trial began.
type totals struct {
	sent, acked, failed, received int64
	written                       int64 // to the socket, with acks=0
	fetched                       RackBytes
}

// tally gathers what all the clients of a trial observe.
type tally struct {
	flowing atomic.Bool // whether most of what was sent in the last interval was accepted

	mu            sync.Mutex
	totals        totals
	ack, endToEnd meter
	// lastAck has, by partition, the later of the window's start and the
	// latest acknowledgement. It is nil until the window starts.
	lastAck    []time.Duration
	longestGap time.Duration

	lastFault       time.Duration
	ackedSinceFault int64 // of the records that were due after it

	plainBytes, wireBytes int64
	busiest               time.Duration // the most that one sending goroutine worked within the window

	errors     map[string]int64
	firstError error

	timeline  []Sample
	sampled   totals
	sampledAt time.Duration
}

func newTally() *tally {
	return &tally{
		ack: meter{window: newHistogram()}, endToEnd: meter{window: newHistogram()},
		errors: map[string]int64{},
	}
}

func (t *tally) snapshot() totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}

func (t *tally) sent(records int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.sent += records
}

func (t *tally) written(records int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.written += records
}

func (t *tally) acked(p *partition, now time.Duration, runs []run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.acked += t.ack.observe(now, runs)
	for _, r := range runs {
		if r.due > t.lastFault {
			t.ackedSinceFault += r.count
		}
	}
	if t.lastAck != nil && now > t.lastAck[p.ordinal] {
		t.longestGap = max(t.longestGap, now-t.lastAck[p.ordinal])
		t.lastAck[p.ordinal] = now
	}
}

func (t *tally) received(now time.Duration, runs []run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.received += t.endToEnd.observe(now, runs)
}

// failed notes records whose send ended in an error.
func (t *tally) failed(err error, records int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.failed += records
	t.countError(err, records)
}

// requestFailed notes an error that the client works around.
func (t *tally) requestFailed(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.countError(err, 1)
}

func (t *tally) countError(err error, n int64) {
	t.errors[errorName(err)] += n
	if t.firstError == nil {
		t.firstError = err
	}
}

func (t *tally) first() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.firstError
}

// forgetErrors drops the errors of set-up, when a new topic is still unknown to some brokers.
func (t *tally) forgetErrors() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.errors)
	t.firstError = nil
}

func (t *tally) compressed(plain, wire int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.plainBytes += int64(plain)
	t.wireBytes += int64(wire)
}

func (t *tally) worked(busy time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.busiest = max(t.busiest, busy)
}

func (t *tally) watchGaps(now time.Duration, partitions int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastAck = make([]time.Duration, partitions)
	for i := range t.lastAck {
		t.lastAck[i] = now
	}
}

// sample closes an interval of the time line, however late the call is.
func (t *tally) sample(now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := Sample{
		At: now, Elapsed: now - t.sampledAt,
		Sent: t.totals.sent - t.sampled.sent, Acked: t.totals.acked - t.sampled.acked,
		Failed: t.totals.failed - t.sampled.failed, Received: t.totals.received - t.sampled.received,
	}
	s.AckMean, s.AckMax = t.ack.sample()
	s.EndToEndMean, s.EndToEndMax = t.endToEnd.sample()
	t.timeline = append(t.timeline, s)
	t.flowing.Store(s.Acked+t.totals.written-t.sampled.written > s.Sent*3/4)
	t.sampled, t.sampledAt = t.totals, now
}

// startTimeline leaves whatever happened before now out of the first interval.
func (t *tally) startTimeline(now time.Duration) {
	t.sample(now)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timeline = nil
	t.flowing.Store(true)
}

var (
	errNoAnswer   = errors.New("no answer by the end of the trial")
	errNotSent    = errors.New("still waiting to be sent at the end of the trial")
	errConnection = errors.New("connection lost")
)

// errorName gives a name from a small fixed set, so that the counts stay bounded.
func errorName(err error) string {
	var code *kerr.Error
	var network *net.OpError
	switch {
	case errors.As(err, &code):
		return code.Message
	case errors.Is(err, errNoAnswer), errors.Is(err, context.DeadlineExceeded):
		return "NO_ANSWER"
	case errors.Is(err, errNotSent):
		return "NOT_SENT"
	case errors.Is(err, errConnection), errors.As(err, &network):
		return kerr.NetworkException.Message
	}
	return "CLIENT_ERROR"
}

// refused reports whether err means that the records were not appended.
// Several of Kafka's errors can also come after the leader has appended them.
func refused(err error) bool {
	var code *kerr.Error
	if !errors.As(err, &code) {
		return errors.Is(err, errNotSent)
	}
	switch code {
	case kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.NotLeaderForPartition,
		kerr.KafkaStorageError, kerr.NetworkException, kerr.UnknownServerError:
		return false
	}
	return true
}
