package load

import (
	"runtime"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/internal/verify"
)

func TestMemoryDoesNotGrowWithTheRecordCount(t *testing.T) {
	const batch, batches = 100, 1_000_000
	v := &view{tally: newTally(), traces: make([][phases]verify.Trace, 1)}
	r := run{identity: identity{phase: measured}, count: batch}
	before := liveHeap()
	for i := range batches {
		v.runs = append(v.runs, r)
		v.publish(time.Duration(i) * time.Microsecond)
		r.sequence += batch
	}
	grown := liveHeap() - before
	if timed := v.tally.endToEnd.window.TotalCount(); grown > batches || timed != batch*batches {
		t.Errorf("the heap grew by %d bytes, and %d records were timed", grown, timed)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
