package load

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/highwater-log/highwater/engine/record"
)

// Workload is what a trial times.
type Workload string

const (
	Stream   Workload = "stream"   // produce and consume at once
	Readback Workload = "readback" // fill the log, then read it from the start
	Seek     Workload = "seek"     // fill the log, then read at random offsets
	Compact  Workload = "compact"  // fill the log, then have it compacted
)

// Client is the implementation that talks to the brokers.
type Client string

const (
	Stock Client = "stock" // franz-go
	Raw   Client = "raw"   // pre-encoded batches and no retries
)

// Arrivals is how the due times of a paced trial are spaced.
type Arrivals string

const (
	Even    Arrivals = "even"
	Poisson Arrivals = "poisson"
)

const (
	burstPrefix = "burst:"
	maxBurst    = 10_000_000
)

// Bursts is arrivals in which each n records are due at once.
func Bursts(n int) Arrivals { return Arrivals(burstPrefix + strconv.Itoa(n)) }

// Burst is the number of records in a burst, or 0 if there are no bursts.
func (a Arrivals) Burst() int {
	size, isBurst := strings.CutPrefix(string(a), burstPrefix)
	if n, err := strconv.Atoi(size); isBurst && err == nil && n > 0 && n <= maxBurst {
		return n
	}
	return 0
}

// Assignment is how the consumers of a subscription come by their partitions.
type Assignment string

const (
	Manual Assignment = "manual" // they split them without asking the cluster
	Group  Assignment = "group"  // they join a consumer group, and commit offsets
)

// FetchFrom is which replica consumers with a rack read.
type FetchFrom string

const (
	Closest FetchFrom = "closest" // they tell the leader their rack, and follow its advice
	Leader  FetchFrom = "leader"  // they keep their rack to themselves
)

// Acks is the producer's acks setting, with Kafka's wire values.
type Acks int16

const (
	AcksNone   Acks = 0
	AcksLeader Acks = 1
	AcksAll    Acks = -1
)

// Bounds on a Spec, which keep the generator's memory and connections finite.
const (
	MinRecordSize  = identitySize
	maxRecordSize  = 64 << 20
	maxBatchSize   = 64 << 20
	maxClients     = 1024
	maxInFlight    = 1024
	maxRate        = 1e9
	maxCompactKeys = 100_000_000
	maxLinger      = time.Minute
)

// Spec holds every setting of a workload. Start from DefaultSpec.
type Spec struct {
	Workload Workload
	Client   Client

	Producers     int // per topic
	Consumers     int // per subscription, which they split by partition; 0 reads nothing during the trial
	Subscriptions int // per topic; each reads every record
	Assignment    Assignment

	Rate     float64 // records per second in total; 0 is flat out
	Arrivals Arrivals

	RecordSize int // bytes of value, at least MinRecordSize
	Payload    Payload
	Keys       Keys

	Acks        Acks
	BatchSize   int
	Linger      time.Duration
	Compression record.Codec
	Idempotent  bool
	MaxInFlight int    // requests per connection
	Rack        string // the consumers' client.rack
	FetchFrom   FetchFrom
	BufferBytes int64 // buffer.memory, per producer; 0 chooses by the rate
	FetchBytes  int   // max.partition.fetch.bytes

	Warmup   time.Duration
	Duration time.Duration
	Drain    time.Duration // the bound on each wait: for set-up, for outstanding records, for a stalled reader
	Seed     uint64
	Backlog  int64 // bytes of values written first: what Stream drains under load, and the log of the other workloads
	MaxBytes int64 // bytes of values, warm-up included, at which a flat-out trial ends; 0 is no limit
}

// DefaultSpec returns the documented defaults.
func DefaultSpec() Spec {
	return Spec{
		Workload: Stream, Client: Stock,
		Producers: 1, Consumers: 1, Subscriptions: 1, Assignment: Manual, FetchFrom: Closest,
		Arrivals: Even, RecordSize: 1 << 10,
		Acks: AcksAll, BatchSize: 16 << 10, MaxInFlight: 5, FetchBytes: 1 << 20,
		Warmup: time.Second, Duration: 5 * time.Second, Drain: 10 * time.Second,
	}
}

// defaultFill is the size of the log for a workload that needs one, when Backlog is 0.
const defaultFill = 256_000_000

// FillBytes is how many bytes of values are written before the timed part of a trial.
func (s Spec) FillBytes() int64 {
	if s.Workload != Stream && s.Backlog == 0 {
		return defaultFill
	}
	return s.Backlog
}

// producesBesideCleaner reports whether records are offered while the log is compacted.
func (s Spec) producesBesideCleaner() bool { return s.Workload == Compact && s.Rate > 0 }

// Validate names the first setting that is out of range or contradicts another.
func (s Spec) Validate() error {
	for _, r := range []struct {
		name             string
		value, low, high int
	}{
		{"producers", s.Producers, 1, maxClients},
		{"consumers", s.Consumers, 0, maxClients},
		{"subscriptions", s.Subscriptions, 1, maxClients},
		{"record.size", s.RecordSize, MinRecordSize, maxRecordSize},
		{"batch.size", s.BatchSize, 0, maxBatchSize},
		{"max.in.flight.requests.per.connection", s.MaxInFlight, 1, maxInFlight},
		{"max.partition.fetch.bytes", s.FetchBytes, 1, maxBatchSize},
	} {
		if r.value < r.low || r.value > r.high {
			return fmt.Errorf("%s is %d, and must be from %d to %d", r.name, r.value, r.low, r.high)
		}
	}
	switch {
	case s.Workload != Stream && s.Workload != Readback && s.Workload != Seek && s.Workload != Compact:
		return fmt.Errorf("workload is %q, and must be stream, readback, seek or compact", s.Workload)
	case s.Client != Stock && s.Client != Raw:
		return fmt.Errorf("client is %q, and must be stock or raw", s.Client)
	case s.Arrivals != Even && s.Arrivals != Poisson && s.Arrivals.Burst() == 0:
		return fmt.Errorf("arrivals is %q, and must be even, poisson or burst:N", s.Arrivals)
	case s.Assignment != Manual && s.Assignment != Group:
		return fmt.Errorf("assignment is %q, and must be manual or group", s.Assignment)
	case s.FetchFrom != Closest && s.FetchFrom != Leader:
		return fmt.Errorf("fetch.from is %q, and must be closest or leader", s.FetchFrom)
	case s.Acks != AcksNone && s.Acks != AcksLeader && s.Acks != AcksAll:
		return fmt.Errorf("acks is %d, and must be 0, 1 or all", s.Acks)
	case math.IsNaN(s.Rate) || s.Rate < 0 || s.Rate > maxRate:
		return fmt.Errorf("rate is %g, and must be max or a positive number up to %g", s.Rate, maxRate)
	case s.Linger > maxLinger:
		return fmt.Errorf("linger.ms is %d, and must be at most %d", s.Linger.Milliseconds(), maxLinger.Milliseconds())
	case s.Duration <= 0 || s.Drain <= 0:
		return errors.New("duration and drain must be positive")
	case s.Warmup < 0 || s.Linger < 0 || s.Backlog < 0 || s.MaxBytes < 0 || s.BufferBytes < 0:
		return errors.New("warmup, linger.ms, backlog, max.bytes and buffer.memory cannot be negative")
	}
	return s.contradiction()
}

func (s Spec) contradiction() error {
	switch {
	case s.Idempotent && s.Acks != AcksAll:
		return errors.New("enable.idempotence=true needs acks=all")
	case s.Idempotent && s.MaxInFlight > 5:
		return errors.New("enable.idempotence=true needs max.in.flight.requests.per.connection of at most 5")
	case s.Arrivals.Burst() > 0 && s.Rate == 0:
		return fmt.Errorf("arrivals=%s needs a fixed rate", s.Arrivals)
	case s.Assignment == Group && s.Client == Raw:
		return errors.New("assignment=group needs client=stock")
	case s.Assignment == Group && (s.Workload == Seek || s.Workload == Compact):
		return fmt.Errorf("assignment=group has no meaning for workload=%s", s.Workload)
	case s.Workload == Compact && s.Keys.Count == 0:
		return errors.New("workload=compact needs keys, such as keys=uniform:500000")
	case s.Workload == Compact && s.Keys.Count > maxCompactKeys:
		return fmt.Errorf("workload=compact can verify at most %d keys", maxCompactKeys)
	case (s.Workload == Readback || s.Workload == Seek) && s.Consumers == 0:
		return fmt.Errorf("workload=%s needs at least one consumer", s.Workload)
	}
	return nil
}

// TopicSettings returns the topic settings that the workload needs. The caller
// creates the topics with them, under any that the user gave.
func (s Spec) TopicSettings() map[string]string {
	if s.Workload != Compact {
		return nil
	}
	return map[string]string{
		"cleanup.policy":            "delete",
		"min.cleanable.dirty.ratio": "0", // a pass that filled the offset map is followed by another at once
		"segment.ms":                fmt.Sprint(compactSegmentAge.Milliseconds()),
	}
}

// recordOverhead is the most that the record format adds to a key and a value without headers.
const recordOverhead = 17

// recordsPerBatch is how many records fit batch.size before compression, and at least one.
func (s Spec) recordsPerBatch() int {
	body := 3 + s.Keys.width() + varintLen(s.RecordSize) + s.RecordSize + 1
	n, size := 0, record.HeaderSize
	for {
		length := body + varintLen(n)
		if size += varintLen(length) + length; size > s.BatchSize {
			return max(n, 1)
		}
		n++
	}
}

func varintLen(n int) int {
	var buf [binary.MaxVarintLen64]byte
	return binary.PutVarint(buf[:], int64(n))
}

// bufferRecords is how many records one producer may have outstanding. Flat
// out the buffer is always full, so any more than keeps the connections busy
// would only add its own length to every latency.
func (s Spec) bufferRecords(partitions int) int64 {
	size := int64(s.RecordSize)
	busy := int64(4 * partitions * s.MaxInFlight * s.recordsPerBatch())
	switch {
	case s.BufferBytes > 0:
		return max(1, s.BufferBytes/size)
	case s.Rate > 0:
		return max(1, min(javaBufferBytes/size, maxBufferRecords), min(busy, maxBufferBytes/size))
	}
	return max(1, min(busy, maxBufferBytes/size))
}

const (
	javaBufferBytes  = 32 << 20
	maxBufferBytes   = 128 << 20
	maxBufferRecords = 1 << 18
)
