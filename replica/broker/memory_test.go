package broker_test

import (
	"runtime"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

// It is not parallel, because it weighs the whole process.
func TestAnIdleConnectionLetsGoOfItsLastRequest(t *testing.T) {
	const size, connections = 8 << 20, 6
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	c := startCluster(t, 1)
	before := heap()
	for range connections {
		wantCode(t, produced(c.dial(1).request(produceRequest("missing", 1, make([]byte, size)))).ErrorCode, kerr.UnknownTopicOrPartition)
	}
	eventually(t, "the requests' memory is free", func() bool { return heap()-before < size*connections/2 })
}
