package suite

import (
	"fmt"
	"time"

	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/engine/record"
)

// setting is a row of the table of harness settings. Parsing, run.json and
// docs/suites.md all derive from that table.
type setting struct {
	name, help string
	want       string
	set        func(c *Config, text string) error
	get        func(c *Config) string
}

func define[T any](name string, k kind[T], field func(*Config) *T, help string) setting {
	return setting{
		name: name, help: help, want: k.want,
		get: func(c *Config) string { return k.format(*field(c)) },
		set: func(c *Config, text string) error {
			v, ok := k.parse(text)
			if !ok {
				return fmt.Errorf("%.80q is not %s", text, k.want)
			}
			*field(c) = v
			return nil
		},
	}
}

func defaultConfig() Config {
	c := Config{
		Target: Highwater, Reuse: Shared, Brokers: 3, Topics: 1, Partitions: 3, ReplicationFactor: 3, Repeat: 6,
		PageCache: Warm, KafkaWarmUp: 10 * time.Minute, spec: load.DefaultSpec(),
	}
	c.spec.Seed = 1
	c.spec.MaxBytes = 2_000_000_000
	return c
}

const (
	maxNodes      = 32
	maxClients    = 1024
	maxPartitions = 10_000_000
	maxBuffer     = 64 << 20
	maxLog        = int64(1) << 50
)

var settings = []setting{
	define("target", target, func(c *Config) *Target { return &c.Target },
		"What is measured. The run starts the first three itself. See [kafka.md](kafka.md)."),
	define("brokers", count(1, maxNodes), func(c *Config) *int { return &c.Brokers },
		"Broker processes."),
	define("controllers", count(0, 9), func(c *Config) *int { return &c.Controllers },
		"Dedicated controller processes. With 0, brokers are also controllers."),
	define("cluster", choice(Shared, Fresh), func(c *Config) *Reuse { return &c.Reuse },
		"Whether trials share a cluster where their settings allow, or each starts its own and times the start."),
	define("topics", count(1, maxPartitions), func(c *Config) *int { return &c.Topics },
		"Topics, made afresh for each trial."),
	define("partitions", count(1, maxPartitions), func(c *Config) *int { return &c.Partitions },
		"Partitions of each topic."),
	define("replication.factor", count(1, maxNodes), func(c *Config) *int { return &c.ReplicationFactor },
		"Replicas of each partition."),

	define("workload", choice(load.Stream, load.Readback, load.Seek, load.Compact), func(c *Config) *load.Workload { return &c.spec.Workload },
		"A stream is written and read at once. The others fill a log, then time reading it, reading at random offsets, or compacting it."),
	define("client", choice(load.Stock, load.Raw), func(c *Config) *load.Client { return &c.spec.Client },
		"The stock client is franz-go. The raw one sends pre-encoded batches and never retries, to find a broker's ceiling."),
	define("producers", count(1, maxClients), func(c *Config) *int { return &c.spec.Producers },
		"Producers for each topic."),
	define("consumers", count(0, maxClients), func(c *Config) *int { return &c.spec.Consumers },
		"Consumers in each subscription. With 0, nothing is read during the trial."),
	define("subscriptions", count(1, maxClients), func(c *Config) *int { return &c.spec.Subscriptions },
		"How many times each record is read."),
	define("assignment", choice(load.Manual, load.Group), func(c *Config) *load.Assignment { return &c.spec.Assignment },
		"Consumers split the partitions among themselves, or each subscription is a consumer group that commits its offsets."),
	define("rate", rate, func(c *Config) *float64 { return &c.spec.Rate },
		"Records per second, in total. At max, latency counts from the hand-off to the client. With workload=compact, a fixed rate is offered during the pass."),
	define("arrivals", arrivals, func(c *Config) *load.Arrivals { return &c.spec.Arrivals },
		"How records are spaced at a fixed rate. In a burst, N are due at once."),
	define("record.size", size(load.MinRecordSize, maxBuffer), func(c *Config) *int { return &c.spec.RecordSize },
		"Bytes in a record's value."),
	define("payload", payloadKind, func(c *Config) *payload { return &c.payload },
		"What fills the values: bytes that do not compress, bytes that compress by that ratio, or pieces of that file."),
	define("keys", keys, func(c *Config) *load.Keys { return &c.spec.Keys },
		"How keys are drawn from N distinct ones. Kafka's murmur2 maps them to partitions."),

	define("acks", acks, func(c *Config) *load.Acks { return &c.spec.Acks },
		"Who must hold a record before it is acknowledged: nobody, the leader, or every in-sync replica."),
	define("batch.size", size(0, maxBuffer), func(c *Config) *int { return &c.spec.BatchSize },
		"Most bytes in a batch."),
	define("linger.ms", milliseconds, func(c *Config) *time.Duration { return &c.spec.Linger },
		"How long a batch waits for more records."),
	define("compression.type", codec, func(c *Config) *record.Codec { return &c.spec.Compression },
		"The producer's codec. The topic's is topic.compression.type."),
	define("enable.idempotence", boolean, func(c *Config) *bool { return &c.spec.Idempotent },
		"Needs acks=all. It is off so that a sweep of acks changes one thing."),
	define("max.in.flight.requests.per.connection", count(1, 1024), func(c *Config) *int { return &c.spec.MaxInFlight },
		"Produce requests that may await an answer."),
	define("buffer.memory", size(0, int64(4)<<30), func(c *Config) *int64 { return &c.spec.BufferBytes },
		"Bytes that a producer may have outstanding. With 0 it is 32 MiB at a fixed rate, and at max just enough to keep the connections busy."),
	define("max.partition.fetch.bytes", size(1, maxBuffer), func(c *Config) *int { return &c.spec.FetchBytes },
		"Most bytes that a consumer asks of a partition at once."),
	define("client.rack", word, func(c *Config) *string { return &c.spec.Rack },
		"The consumers' rack. Node i is in rack-i."),
	define("fetch.from", choice(load.Closest, load.Leader), func(c *Config) *load.FetchFrom { return &c.spec.FetchFrom },
		"Consumers with a client.rack tell it to the leader, which may send them to a follower there; or they do not, and stay with the leader."),

	define("warmup", span(0), func(c *Config) *time.Duration { return &c.spec.Warmup },
		"Load before the window, not measured."),
	define("kafka.warmup", span(0), func(c *Config) *time.Duration { return &c.KafkaWarmUp },
		"The most load that a Kafka is given before its first trial. The warm-up ends sooner once its throughput stops climbing."),
	define("duration", span(10*time.Millisecond), func(c *Config) *time.Duration { return &c.spec.Duration },
		"The measured window."),
	define("drain", span(10*time.Millisecond), func(c *Config) *time.Duration { return &c.spec.Drain },
		"The bound on each wait: for the set-up, for records outstanding after the window, for a stalled reader."),
	define("repeat", count(1, 1000), func(c *Config) *int { return &c.Repeat },
		"Trials of each configuration. A 95% interval needs six."),
	define("seed", seed, func(c *Config) *uint64 { return &c.spec.Seed },
		"Fixes the order of the trials, and payloads, keys and arrivals."),
	define("backlog", size(0, maxLog), func(c *Config) *int64 { return &c.spec.Backlog },
		"Bytes written first. A stream drains them under load; for the other workloads they are the log, 256 MB if 0."),
	define("page.cache", choice(Warm, Evicted), func(c *Config) *PageCache { return &c.PageCache },
		"Whether the backlog is still in memory when it is read, or must come from the disk. Eviction needs Linux, but not root."),
	define("max.bytes", size(1, maxLog), func(c *Config) *int64 { return &c.spec.MaxBytes },
		"A trial at rate=max also ends after this many bytes of values, warm-up included, so that it fits the disk."),
	define("pretouch", size(0, maxLog), func(c *Config) *int64 { return &c.Pretouch },
		"Free memory that is touched before each trial, so that the page cache need not wait for a hypervisor. See [method.md](method.md#memory-in-a-virtual-machine)."),
	faultsSetting,
}
