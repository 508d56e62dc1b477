package broker

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/netio"
	"github.com/highwater-log/highwater/replica/internal/controller"
	"github.com/highwater-log/highwater/replica/internal/group"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

const metricPrefix = "highwater_"

// timings are the only metrics that cost anything between scrapes.
type timings struct {
	stages, requests *prometheus.HistogramVec
	byStage          [live.Syncing + 1]prometheus.Observer
}

func newTimings() *timings {
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		opts := prometheus.HistogramOpts{Name: metricPrefix + name, Help: help, Buckets: prometheus.ExponentialBuckets(5e-6, 2, 23)}
		return prometheus.NewHistogramVec(opts, []string{label})
	}
	t := &timings{
		stages:   histogram("produce_stage_seconds", "Time that writes spend in each stage.", "stage"),
		requests: histogram("request_seconds", "Time to serve a request other than Produce, long polls included.", "request"),
	}
	for stage, name := range [...]string{live.Appending: "append", live.AwaitingReplicas: "replicas", live.Syncing: "fsync"} {
		t.byStage[stage] = t.stages.WithLabelValues(name)
	}
	return t
}

func (t *timings) observeStage(stage live.Stage, took time.Duration) {
	t.byStage[stage].Observe(took.Seconds())
}

func (t *timings) observeRequest(key kmsg.Key, began time.Time) {
	t.requests.WithLabelValues(key.Name()).Observe(time.Since(began).Seconds())
}

type number interface{ ~int | ~int64 | ~float64 }

func counter[N number](name, help string, labels prometheus.Labels, read func() N) prometheus.Collector {
	opts := prometheus.CounterOpts{Name: metricPrefix + name, Help: help, ConstLabels: labels}
	return prometheus.NewCounterFunc(opts, func() float64 { return float64(read()) })
}

func gauge[N number](name, help string, labels prometheus.Labels, read func() N) prometheus.Collector {
	opts := prometheus.GaugeOpts{Name: metricPrefix + name, Help: help, ConstLabels: labels}
	return prometheus.NewGaugeFunc(opts, func() float64 { return float64(read()) })
}

func voterMetrics(voter *controller.Server) []prometheus.Collector {
	return []prometheus.Collector{gauge("controller_active", "1 on the active controller, otherwise 0.", nil, func() int {
		if voter.Active() {
			return 1
		}
		return 0
	})}
}

func (b *broker) metrics() []prometheus.Collector {
	if b.timings == nil {
		return nil
	}
	return slices.Concat(
		[]prometheus.Collector{b.timings.stages, b.timings.requests},
		trafficMetrics("client", b.clients.Stats()), trafficMetrics("replication", b.followers.Stats()),
		b.replicaMetrics(), b.cleanerMetrics(), groupMetrics(&b.groups.usage),
	)
}

func trafficMetrics(listener string, stats *netio.Stats) []prometheus.Collector {
	labels := prometheus.Labels{"listener": listener}
	return []prometheus.Collector{
		counter("bytes_in_total", "Bytes of requests received.", labels, stats.BytesIn.Load),
		counter("bytes_out_total", "Bytes of replies sent.", labels, stats.BytesOut.Load),
		counter("bytes_sendfile_total", "Bytes of replies that left by sendfile.", labels, stats.BytesBySendfile.Load),
		gauge("connections", "Open connections.", labels, stats.Connections.Load),
	}
}

func (b *broker) replicaMetrics() []prometheus.Collector {
	stats := b.replicas.Stats()
	count := func(counts func(meta.Partition) bool) func() int {
		return func() (n int) {
			for _, t := range b.replicas.View().Topics() {
				for _, p := range t.Partitions {
					if counts(p) {
						n++
					}
				}
			}
			return n
		}
	}
	self := b.cfg.NodeID
	return []prometheus.Collector{
		counter("elections_total", "Times that this broker became a partition's leader.", nil, stats.Elections.Load),
		counter("isr_shrinks_total", "Followers that left the ISR of a partition led here.", nil, stats.ISRShrinks.Load),
		counter("isr_expansions_total", "Followers that joined the ISR of a partition led here.", nil, stats.ISRExpansions.Load),
		gauge("partitions_led", "Partitions led here.", nil, count(func(p meta.Partition) bool { return p.Leader == self })),
		gauge("partitions_under_replicated", "Partitions led here whose ISR lacks a replica.", nil,
			count(func(p meta.Partition) bool { return p.Leader == self && len(p.ISR) < len(p.Replicas) })),
		gauge("partitions_offline", "Partitions in the cluster that have no leader.", nil,
			count(func(p meta.Partition) bool { return p.Leader == meta.NoLeader })),
		gauge("follower_lag_max_records", "Offsets by which the slowest follower trails a partition led here.", nil, func() (lag int64) {
			for _, p := range b.replicas.View().Hosted() {
				lag = max(lag, p.FollowerLag())
			}
			return lag
		}),
	}
}

func groupMetrics(usage *group.Usage) []prometheus.Collector {
	metrics := []prometheus.Collector{counter("group_rebalances_total", "Rebalances of the groups coordinated here.", nil, usage.Rebalances)}
	for _, state := range group.States {
		metrics = append(metrics, gauge("groups", "Groups coordinated here.", prometheus.Labels{"state": state.String()},
			func() int64 { return usage.Groups(state) }))
	}
	return metrics
}

func (b *broker) cleanerMetrics() []prometheus.Collector {
	stats := b.cleaner.Stats
	return []prometheus.Collector{
		counter("cleaner_passes_total", "Compaction passes that ran to their end.", nil, func() int64 { return stats().Passes }),
		counter("cleaner_partial_passes_total", "Passes in which the offset map filled.", nil, func() int64 { return stats().PartialPasses }),
		counter("cleaner_read_bytes_total", "Bytes that passes read.", nil, func() int64 { return stats().BytesRead }),
		counter("cleaner_written_bytes_total", "Bytes that passes wrote.", nil, func() int64 { return stats().BytesWritten }),
		counter("cleaner_removed_records_total", "Records that passes removed.", nil, func() int64 { return stats().RecordsRemoved }),
		counter("cleaner_busy_seconds_total", "Time spent in passes.", nil, func() float64 { return stats().Busy.Seconds() }),
		counter("cleaner_map_keys_total", "Keys in the offset maps of finished passes.", nil, func() int64 { return stats().MapKeys }),
		counter("cleaner_map_bytes_total", "Sizes that those maps grew to.", nil, func() int64 { return stats().MapBytes }),
		gauge("cleaner_map_load_max", "The largest share of its entries that an offset map has filled.", nil, func() float64 { return stats().MaxMapLoad }),
		gauge("cleaner_passes_running", "Passes under way, whose work the counters do not yet include.", nil, func() int { return stats().Running }),
		gauge("cleaner_dirty_ratio_max", "The highest dirty ratio of a waiting log.", nil, func() float64 { return stats().MaxDirtyRatio }),
		gauge("cleaner_partitions_set_aside", "Partitions that are no longer cleaned, after an error.", nil, func() int { return len(stats().SetAside) }),
	}
}
