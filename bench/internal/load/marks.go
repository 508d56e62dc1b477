package load

import (
	"fmt"
	"time"

	"github.com/highwater-log/highwater/engine/record"
)

// saturated reports whether a paced trial fell behind, in writing or in reading.
func saturated(spec Spec, m *Measurement) bool {
	if spec.Workload != Stream || spec.Rate == 0 {
		return false
	}
	// The window may open late, and a few records always straddle its edges.
	due := int64(float64(m.Counts.Sent) * min(1, m.Window.Seconds()/spec.Duration.Seconds()))
	short := func(done int64) bool { return due-done > max(due/20, 5) }
	if short(m.Records) {
		return true
	}
	return m.Consumed != nil && spec.Backlog == 0 && short(*m.Consumed/int64(spec.Subscriptions))
}

// generatorBound reports whether the generator was the limit: it ran late, one
// of its goroutines was always at work, or it took most of the processors.
func generatorBound(m *Measurement, busiest time.Duration, processors int, sharedWithBrokers bool) bool {
	if m.Window <= 0 {
		return false
	}
	if m.Lateness != nil && time.Duration(m.Lateness.ValueAtQuantile(90)) > time.Millisecond {
		return true
	}
	limit := 0.85
	if sharedWithBrokers {
		limit = 0.5 // it took more than all the brokers could
	}
	return busiest.Seconds() > 0.85*m.Window.Seconds() || m.GeneratorCPU.Seconds() > limit*float64(processors)*m.Window.Seconds()
}

// warnings says where a trial did not do quite what its settings suggest.
func warnings(spec Spec, m *Measurement, faults bool) (found []string) {
	warn := func(applies bool, format string, args ...any) {
		if applies {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	stock, sample := spec.Client == Stock, len(spec.Payload.Sample)
	warn(spec.Compression != record.None && sample > 0 && sample < spec.recordsPerBatch()*(spec.RecordSize-identitySize),
		"the payload of %d bytes repeats within a batch, so it compresses far better than real data", sample)
	warn(stock && spec.BatchSize < stockMinBatch && record.HeaderSize+2*spec.RecordSize < stockMinBatch,
		"client=stock cannot keep batches below %d bytes; client=raw can", stockMinBatch)
	warn(stock && spec.Idempotent && spec.MaxInFlight != 5, "client=stock always allows 5 requests in flight when idempotent")
	warn((spec.Workload == Readback || spec.Workload == Seek) && spec.Rate > 0, "rate has no effect on workload=%s", spec.Workload)
	unacknowledged := m.Counts.Failed
	if spec.Acks != AcksNone {
		unacknowledged += m.Counts.Unknown
	}
	warn(!faults && unacknowledged > 0, "%d of %d records failed or got no answer", unacknowledged, m.Counts.Sent)
	warn(m.Earlier.Lost > 0, "%d records written before the window were lost", m.Earlier.Lost)
	return found
}
