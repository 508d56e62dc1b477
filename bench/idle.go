package bench

import (
	"context"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

// idleCPU is the processor time of the run's clusters other than s, if it has started any.
func (f *fleet) idleCPU(s *site) (total time.Duration, known bool) {
	for _, other := range f.sites {
		if used, ok := other.cpu(); ok && other != s {
			total, known = total+used, true
		}
	}
	return total, known
}

// awaitCalm lets a Kafka finish compiling and collecting after its trial before
// another cluster is measured. Pausing it instead would expire its sessions.
// Each is judged alone, since the heartbeats of many idle clusters add up to more than calm.
func (f *fleet) awaitCalm(ctx context.Context, s *site) {
	const look, calm, patience = 200 * time.Millisecond, 0.1, 3 * time.Second // calm is in cores
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, other := range f.sites {
		if other == s || other.config.Target != suite.Kafka || !other.isStirred {
			continue
		}
		other.isStirred = false
		for before, _ := other.cpu(); await.Time(ctx, look); {
			after, _ := other.cpu()
			if (after - before).Seconds() < calm*look.Seconds() {
				break
			}
			before = after
		}
	}
}
