package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/highwater-log/highwater/bench/internal/inject"
	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/result"
)

// observation is all that was seen of one trial.
type observation struct {
	load.Measurement
	brokerCPU    *time.Duration // within the window; nil if the target does not tell
	idleCPU      *time.Duration // likewise, of the run's other clusters
	stolen       *float64       // the share of the processors that a hypervisor withheld
	brokerMemory *uint64        // at the window's end
	start        *time.Duration // of a cluster that was started for this trial alone
	nodes        nodeUsage
	cluster      inject.Outcome
	cores        int
	flatOut      bool
	discards     bool // retention or compaction may act
}

// figures is a trial's row. What does not exist is left out, never written as 0.
type figures map[result.Metric]float64

func (o *observation) figures(spec load.Spec) figures {
	f := figures{}
	if o.Window <= 0 {
		return f
	}
	if spec.Workload == load.Stream || o.Counts.Sent > 0 {
		f.addCounts(o.Counts, spec)
	}
	if o.Unverified {
		for _, metric := range []result.Metric{result.Lost, result.Duplicated, result.Reordered, result.Vanished} {
			delete(f, metric)
		}
	}
	f.addFaults(o, spec)
	f[result.Window] = o.Window.Seconds()
	f[result.RecordsPerSecond] = o.PerSecond(o.Records)
	f[result.MBPerSecond] = o.PerSecond(o.Bytes) / 1e6
	if o.Committed != nil {
		f[result.CommittedRecordsPerSecond] = o.PerSecond(*o.Committed)
		f[result.CommittedMBPerSecond] = o.PerSecond(*o.Committed) * float64(spec.RecordSize) / 1e6
	}
	if o.Consumed != nil {
		f[result.ConsumedRecordsPerSecond] = o.PerSecond(*o.Consumed)
	}
	if o.CompressionRatio != nil {
		f[result.CompressionRatio] = *o.CompressionRatio
	}
	if gigabytes := float64(o.Bytes) / 1e9; gigabytes > 0 {
		f[result.GeneratorCPUPerGB] = o.GeneratorCPU.Seconds() / gigabytes
		if o.brokerCPU != nil {
			f[result.BrokerCPUPerGB] = o.brokerCPU.Seconds() / gigabytes
		}
	}
	if o.brokerMemory != nil {
		f[result.BrokerMemory] = float64(*o.brokerMemory) / 1e6
	}
	if o.stolen != nil {
		f[result.StolenCPU] = *o.stolen
	}
	if o.idleCPU != nil {
		f[result.IdleCPU] = o.idleCPU.Seconds() / o.Window.Seconds()
	}
	f.addLatency(o.Ack, result.AckP50, result.AckP99, result.AckP999, result.AckMax, result.AckSamples)
	f.addLatency(o.EndToEnd, result.EndToEndP50, result.EndToEndP99, result.EndToEndP999, result.EndToEndMax, result.EndToEndSamples)
	f.addPercentile(result.LatenessP99, o.Lateness, 99)
	f.addMilliseconds(result.Start, o.start)
	f.addMilliseconds(result.Unavailable, o.Unavailable)
	f.addMilliseconds(result.BacklogDrained, o.BacklogDrained)
	f.addRacks(o)
	f.addNodes(o)
	f.addDrift(o)
	return f
}

func (f figures) addCounts(c load.Counts, spec load.Spec) {
	for metric, n := range map[result.Metric]int64{
		result.Sent: c.Sent, result.Acked: c.Acked, result.Failed: c.Failed, result.Unknown: c.Unknown,
		result.Received: c.Received, result.Lost: c.Lost, result.Duplicated: c.Duplicated,
		result.Reordered: c.Reordered, result.Vanished: c.Vanished,
	} {
		f[metric] = float64(n)
	}
	if spec.Acks == load.AcksNone {
		delete(f, result.Acked)
	}
	if spec.Consumers == 0 {
		delete(f, result.Received)
		delete(f, result.Vanished)
	}
}

func (f figures) addRacks(o *observation) {
	if all := o.Fetched.Within + o.Fetched.Across; all > 0 {
		f[result.CrossRackMBPerSecond] = o.PerSecond(o.Fetched.Across) / 1e6
		f[result.CrossRackShare] = float64(o.Fetched.Across) / float64(all)
	}
	// A log that retention trims grows by less than it is sent.
	if o.ReplicatedAcrossRacks != nil && !o.discards && len(o.cluster.Faults) == 0 {
		f[result.CrossRackReplicationMBPerSecond] = o.PerSecond(*o.ReplicatedAcrossRacks) / 1e6
	}
}

// addRatio leaves out a ratio to nothing.
func (f figures) addRatio(metric result.Metric, dividend, divisor float64) {
	if divisor > 0 {
		f[metric] = dividend / divisor
	}
}

func (f figures) addLatency(h *hdrhistogram.Histogram, p50, p99, p999, worst, samples result.Metric) {
	if h == nil || h.TotalCount() == 0 {
		return
	}
	f.addPercentile(p50, h, 50)
	f.addPercentile(p99, h, 99)
	f.addPercentile(p999, h, 99.9)
	f[worst] = float64(h.Max()) / 1e3
	f[samples] = float64(h.TotalCount())
}

// addPercentile leaves out a percentile that no record lies beyond, which would only be the maximum again.
func (f figures) addPercentile(metric result.Metric, h *hdrhistogram.Histogram, percentile float64) {
	if h != nil && math.Round(float64(h.TotalCount())*(100-percentile)) >= 100 {
		f[metric] = float64(h.ValueAtPercentile(percentile)) / 1e3
	}
}

func (f figures) addMilliseconds(metric result.Metric, d *time.Duration) {
	if d != nil {
		f[metric] = d.Seconds() * 1e3
	}
}

// share is a processor time as a part of what the machine had within the window.
func (o *observation) share(cpu *time.Duration) float64 {
	if cpu == nil || o.Window <= 0 {
		return 0
	}
	return cpu.Seconds() / o.Window.Seconds() / float64(o.cores)
}

// crowdsBrokers reports whether the machine was full and the generator took
// over a third of the work: with its processors the brokers would have had half as much again.
func (o *observation) crowdsBrokers() bool {
	generator, brokers := o.share(&o.GeneratorCPU), o.share(o.brokerCPU)
	return o.brokerCPU != nil && generator+brokers > 0.75 && generator > brokers/2
}

func (o *observation) marks() []result.Mark {
	var marks []result.Mark
	if o.Saturated {
		marks = append(marks, result.Saturated)
	}
	if o.GeneratorBound || o.flatOut && o.crowdsBrokers() {
		marks = append(marks, result.GeneratorBound)
	}
	return marks
}

func (o *observation) detail() result.Detail {
	d := result.Detail{Latency: map[result.Series]*hdrhistogram.Histogram{}, Errors: o.Errors, Events: o.cluster.Events}
	for series, h := range map[result.Series]*hdrhistogram.Histogram{
		result.AckLatency: o.Ack, result.EndToEndLatency: o.EndToEnd, result.Lateness: o.Lateness,
	} {
		if h != nil {
			h.SetEndTimeMs(o.Window.Milliseconds())
			d.Latency[series] = h
		}
	}
	for _, sample := range o.Timeline {
		d.Timeline = append(d.Timeline, result.Sample(sample))
	}
	return d
}

// note is why the trial is invalid, or else what a reader should know about it.
func (o *observation) note() string {
	notes := o.Warnings
	if idle := o.share(o.idleCPU); idle > 0.1 {
		notes = append(slices.Clip(notes), fmt.Sprintf("the run's idle clusters took %.0f%% of the processors", 100*idle))
	}
	if o.Invalid != "" {
		notes = []string{o.Invalid}
	}
	explained := o.Invalid == "" && len(o.cluster.Faults) > 0
	if o.FirstError != "" && !explained && !strings.Contains(o.Invalid, o.FirstError) {
		notes = append(slices.Clip(notes), "first error: "+o.FirstError)
	}
	return strings.Join(notes, "; ")
}
