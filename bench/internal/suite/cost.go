package suite

import (
	"math"
	"strconv"
	"time"

	"github.com/highwater-log/highwater/bench/internal/load"
)

// Rough figures, for estimates only.
const (
	trialOverhead      = 300 * time.Millisecond // making topics, draining, reading back, deleting
	healing            = time.Second            // more after an outage that lasts
	kafkaStart         = 15 * time.Second
	kafkaWarmUp        = 4 * time.Minute
	fillBytesPerSecond = 100e6
	topBytesPerSecond  = 5e9 // no flat-out trial writes faster

	batchHeaderBytes   = 61
	recordFramingBytes = 12
	keyBytes           = 20
	replicaBytes       = 32 << 10  // a folder and its small files
	reserveBytes       = 500 << 20 // controllers' logs, the result, and room to spare
)

// Time estimates how long one trial takes.
func (c *Config) Time() time.Duration {
	fill := time.Duration(float64(c.spec.FillBytes()) / fillBytesPerSecond * float64(time.Second))
	if len(c.Faults) > 0 {
		fill += healing
	}
	if c.Target == Kafka && (c.Reuse == Fresh || c.Faults.EndsProcesses()) {
		fill += c.kafkaPreparation() // The new JVM is cold.
	}
	return trialOverhead + fill + c.spec.Warmup + c.spec.Duration
}

// Preparation estimates how long it takes to start Kafka's clusters and warm them up.
func (p *Plan) Preparation() (total time.Duration) {
	for _, c := range p.Clusters() {
		if c.Target == Kafka && c.Reuse == Shared {
			total += c.kafkaPreparation()
		}
	}
	return total
}

func (c *Config) kafkaPreparation() time.Duration {
	return kafkaStart + min(c.KafkaWarmUp, kafkaWarmUp)
}

// Time estimates how long the trials take.
func (p *Plan) Time() time.Duration {
	var seconds float64
	for _, c := range p.Configs {
		seconds += c.Time().Seconds() * float64(c.Repeat)
	}
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(seconds, century) * float64(time.Second))
}

// Disk bounds the bytes that the clusters which the run starts hold at any one
// time. That is the most of any trial, because each deletes its data.
func (p *Plan) Disk() uint64 {
	var most float64
	for _, c := range p.Configs {
		if !c.Target.IsRunning() {
			most = max(most, reserveBytes+c.disk())
		}
		if warm := c.flatOut(); c.Target == Kafka {
			most = max(most, reserveBytes+warm.disk())
		}
	}
	return uint64(min(most, 1<<62))
}

func (c *Config) disk() float64 {
	s := c.spec
	size, seconds := float64(s.RecordSize), (s.Warmup + s.Duration).Seconds()
	values := float64(s.FillBytes())
	recordsPerBatch := max(1, float64(s.BatchSize/(s.RecordSize+recordFramingBytes+keyBytes)))
	switch {
	case s.Workload == load.Compact:
		values *= 2 // the old segments and the new
	case s.Workload != load.Stream:
	case s.Rate == 0:
		values += min(float64(s.MaxBytes), topBytesPerSecond*seconds)
	default:
		values += s.Rate * seconds * size
		recordsPerBatch = 1
		values = min(values, c.retained(s.Rate*size))
	}
	stored := size + recordFramingBytes + batchHeaderBytes/recordsPerBatch
	if s.Keys.Count > 0 {
		stored += keyBytes
	}
	return float64(c.ReplicationFactor) * (values*stored/size + float64(c.Topics*c.Partitions)*replicaBytes)
}

// retained bounds what retention.bytes leaves of a stream of so many bytes a second.
func (c *Config) retained(bytesPerSecond float64) float64 {
	number := func(text string) float64 {
		if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 {
			return n
		}
		return math.Inf(1)
	}
	if policy := c.topicValue("cleanup.policy"); policy != "" && policy != "delete" {
		return math.Inf(1)
	}
	perPartition := number(c.topicValue("retention.bytes")) + number(c.topicValue("segment.bytes"))
	betweenChecks := number(c.brokerValue("log.retention.check.interval.ms")) / 1000 * bytesPerSecond
	return float64(c.spec.FillBytes()) + float64(c.Topics*c.Partitions)*perPartition + betweenChecks
}
