package load

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/highwater-log/highwater/bench/internal/verify"
)

// Measurement is the outcome of one trial. A figure that does not exist is nil.
type Measurement struct {
	// Invalid says why the figures cannot be used; it is empty for a valid trial.
	// Loss is counted, not judged: only the caller knows what the settings forbid.
	Invalid  string
	Warnings []string

	// Window is the time that really passed between the hooks WindowStart and WindowEnd.
	// It leaves out the pauses between the passes of Readback and Seek, and the time that the cleaner slept.
	Window time.Duration
	// Records and Bytes are the work done within Window: acknowledged (with
	// acks=0, appended to the leader's log), read back, sought or compacted.
	// Bytes counts record values.
	Records, Bytes int64
	// Committed is how many records the high watermarks passed within Window.
	Committed *int64
	// Consumed is how many records the consumers read within Window, over all subscriptions.
	Consumed *int64
	// Deleted is how many records the logs' starts passed within a long window.
	Deleted *int64
	// Produced is the bytes of values that were accepted from the trial's start to the window's end.
	Produced int64
	// Fetched is what consumers with a rack were sent within Window, by brokers with one.
	Fetched RackBytes
	// ReplicatedAcrossRacks is the bytes by which the followers outside their leader's rack
	// grew within the window of a stream whose consumers have a rack.
	ReplicatedAcrossRacks *int64

	// Counts reconciles the records that were due within the window.
	Counts Counts
	// Earlier does the same for the records of the warm-up and the backlog.
	Earlier Counts
	// Removed counts the final log's offsets that have no record. So many are left out of the losses.
	Removed int64
	// Unverified is set if the final log could not be read, so that Counts says nothing of it.
	Unverified  bool
	UnderFaults *UnderFaults

	// Latencies, in nanoseconds, of the records that were due within the window.
	// For Seek, EndToEnd is the time of one read.
	Ack, EndToEnd *hdrhistogram.Histogram
	// AckThirds is Ack by the third of a long window in which the records were due.
	AckThirds []*hdrhistogram.Histogram
	// Lateness is how long after its due time the generator turned to a record, in a paced trial.
	Lateness *hdrhistogram.Histogram
	// Unavailable is the longest gap between two acknowledgements of one partition.
	Unavailable *time.Duration
	// BacklogDrained is how long the consumers took to read the backlog.
	BacklogDrained *time.Duration

	// CompressionRatio is the bytes of the batches before compression over their bytes after.
	CompressionRatio *float64
	// GeneratorCPU is this process's CPU time within Window.
	GeneratorCPU time.Duration
	// GeneratorBound marks a trial that the generator, not the cluster, limited.
	GeneratorBound bool
	// Saturated marks a paced trial that did not achieve its rate, so that its latency is that of a growing queue.
	Saturated bool

	// Errors counts by Kafka's name for the error: records where a send ended in it, otherwise requests.
	Errors     map[string]int64
	FirstError string
	Timeline   []Sample
}

// Counts accounts for every record: Sent = Acked + Failed + Unknown.
type Counts = verify.Counts

// Sample is one interval of the time line.
type Sample struct {
	At      time.Duration // the interval's end, from the window's start; negative in the warm-up
	Elapsed time.Duration // its real length
	// Records that met each fate within the interval.
	Sent, Acked, Failed, Received int64
	// The slowest and the mean of those, or 0 if there were none.
	AckMean, AckMax, EndToEndMean, EndToEndMax time.Duration
}

// PerSecond divides a count by the real length of the window.
func (m *Measurement) PerSecond(count int64) float64 {
	if m.Window <= 0 {
		return 0
	}
	return float64(count) / m.Window.Seconds()
}
