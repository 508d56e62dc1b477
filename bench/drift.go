package bench

import (
	"context"
	"sync"
	"time"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

const maxHoldings = 600

// holding is what the nodes hold at one moment.
type holding struct{ memory, descriptors float64 }

// sampleHoldings looks at the nodes at every interval until stop is called.
func sampleHoldings(ctx context.Context, nodes *cluster.Cluster, interval time.Duration) (stop func() []holding) {
	ctx, cancel := context.WithCancel(ctx)
	var held []holding
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for await.Time(ctx, interval) {
			memory, memoryErr := nodes.Memory()
			descriptors, descriptorsErr := nodes.Descriptors()
			if memoryErr == nil && descriptorsErr == nil {
				held = append(held, holding{float64(memory), float64(descriptors)})
			}
		}
	})
	return func() []holding {
		cancel()
		sampling.Wait()
		return held
	}
}

// addDrift sets the last third of a long window against the first.
func (f figures) addDrift(o *observation) {
	if o.Deleted != nil {
		f[result.DeletedRecordsPerSecond] = o.PerSecond(*o.Deleted)
	}
	if len(o.AckThirds) == 3 {
		first, last := figures{}, figures{}
		first.addPercentile(result.AckP99, o.AckThirds[0], 99)
		last.addPercentile(result.AckP99, o.AckThirds[2], 99)
		if p99, ok := last[result.AckP99]; ok {
			f.addRatio(result.AckP99Drift, p99, first[result.AckP99])
		}
	}
	const fewestInAThird = 3
	held := o.nodes.held
	third := len(held) / 3
	if third < fewestInAThird {
		return
	}
	first, last := medianHolding(held[:third]), medianHolding(held[len(held)-third:])
	f.addRatio(result.MemoryDrift, last.memory, first.memory)
	f.addRatio(result.DescriptorDrift, last.descriptors, first.descriptors)
}

func medianHolding(held []holding) holding {
	var memory, descriptors []float64
	for _, h := range held {
		memory, descriptors = append(memory, h.memory), append(descriptors, h.descriptors)
	}
	return holding{stats.Median(memory).Median, stats.Median(descriptors).Median}
}
