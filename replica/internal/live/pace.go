package live

import (
	"context"
	"time"

	"github.com/highwater-log/highwater/engine/record"
)

// Pace holds a producer that does not wait for the followers, while they have
// more than one fetch to catch up on. On a busy machine it would otherwise take
// the processor that they need, and the uncommitted tail would grow without end.
// Followers that have not moved since the last wait ran out are not waited for.
func (p *Partition) Pace(ctx context.Context, until time.Time) {
	if !p.outrunsFollowers() || p.log.HighWatermark() < p.paceFrom.Load() {
		return
	}
	changed := make(Signal, 1)
	p.Watch(changed)
	defer p.Unwatch(changed)
	timeout := time.NewTimer(time.Until(until))
	defer timeout.Stop()
	for p.outrunsFollowers() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		case <-timeout.C:
			p.paceFrom.Store(p.log.HighWatermark() + 1)
			return
		}
	}
}

func (p *Partition) outrunsFollowers() bool {
	uncommitted := p.log.EndOffset() - p.log.HighWatermark()
	return p.role.Load().leading && uncommitted*p.recordBytes.Load() > int64(p.manager.opts.Config.ReplicaFetchMaxBytes)
}

func bytesPerRecord(b record.Batch) int64 {
	return int64(len(b)) / max(b.LastOffset()-b.BaseOffset()+1, 1)
}
