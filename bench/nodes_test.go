package bench

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/result"
)

func TestIndexSizeCountsOnlyTheTrialsSealedSegments(t *testing.T) {
	data := fstest.MapFS{}
	for name, size := range map[string]int{
		"t1-0-0/0000.log": 1000, "t1-0-0/0000.index": 16, "t1-0-0/0000.timeindex": 12,
		"t1-0-0/0070.log": 300, "t1-0-0/0070.index": 9999, "t1-0-0/0070.timeindex": 9999,
		"t1-0-1/0000.log": 50, "t1-0-1/0000.index": 9999,
		"t10-0-0/0000.log": 9999,
	} {
		data[name] = &fstest.MapFile{Data: make([]byte, size)}
	}
	var got logFiles
	got.add(data, "t1-")
	if want := (logFiles{log: 1350, sealed: 1000, offsetIndex: 16, timeIndex: 12}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDriftShowsALeakAndNotASpike(t *testing.T) {
	o := observation{Measurement: load.Measurement{Window: time.Minute}}
	for i := range 9 {
		o.nodes.held = append(o.nodes.held, holding{memory: 100, descriptors: float64(9 + i)})
	}
	o.nodes.held[8].memory = 900
	for _, latency := range []int64{200, 900, 600} {
		h := hdrhistogram.New(1, 1e9, 3)
		if err := h.RecordValues(latency, 100); err != nil {
			t.Fatal(err)
		}
		o.AckThirds = append(o.AckThirds, h)
	}
	f := o.figures(load.DefaultSpec())
	if f[result.MemoryDrift] != 1 || f[result.DescriptorDrift] != 1.6 || f[result.AckP99Drift] < 2.99 || f[result.AckP99Drift] > 3.01 {
		t.Errorf("got %v", f)
	}
}

func TestATargetThatTellsNothingOfItsNodesHasNoSuchFigures(t *testing.T) {
	o := observation{Measurement: load.Measurement{Window: time.Minute, Produced: 1e6}}
	f := o.figures(load.DefaultSpec())
	for _, metric := range []result.Metric{
		result.CrossRackShare, result.CrossRackMBPerSecond, result.CrossRackReplicationMBPerSecond,
		result.Descriptors, result.DiskReadMBPerSecond, result.WriteAmplification, result.LogSize, result.IndexSize,
		result.CleanerPasses, result.MapBytesPerKey, result.DeletedRecordsPerSecond, result.MemoryDrift, result.AckP99Drift,
	} {
		if v, ok := f[metric]; ok {
			t.Errorf("%s is %v", metric, v)
		}
	}
}

func TestStolenTimeIsAShareOfAllThatPassed(t *testing.T) {
	before := cpu.TimesStat{User: 10, Idle: 50, Steal: 30}
	if got := stolenShare(before, cpu.TimesStat{User: 14, Idle: 52, Steal: 32}); got == nil || *got != 0.25 {
		t.Errorf("got %v, want 0.25", got)
	}
	if got := stolenShare(before, before); got != nil {
		t.Errorf("got %v within one tick of the clock", *got)
	}
}
