package live

import (
	"errors"
	"fmt"
	"time"

	"github.com/highwater-log/highwater/engine"
)

const longestMaintainPeriod = 250 * time.Millisecond

// Tick acts on the passing of time: it expires waiting writes, drops lagging
// followers and retries what failed. It writes to disk only to retry an epoch's
// marker. Call it often; its period is the precision of those limits.
func (m *Manager) Tick() {
	var out Outbox
	view, now := m.View(), m.opts.Now()
	for _, p := range view.hosted {
		if p.stuck.Load() {
			p.retry(&out)
		}
		if p.role.Load().leading {
			p.tick(now, &out)
		}
	}
	out.Flush()
	for _, f := range m.currentFeeds() {
		f.keepAlive(now, view.Config.ReplicaFetchWaitMax)
	}
}

func (p *Partition) tick(now time.Time, out *Outbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader == nil {
		return
	}
	p.markEpoch(now, out)
	p.advance(now, out) // A follower that was about to join may have stopped.
	p.expireWrites(now, out)
	p.propose(now)
}

// retry repeats the exchange with the leader, or with the followers.
func (p *Partition) retry(out *Outbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stuck.Store(false)
	p.reportNow()
	out.touch(p.cursors)
}

func (p *Partition) reportNow() {
	if p.fetcher != nil {
		p.fetcher.report(p)
		p.fetcher.signal()
	}
}

// Maintain syncs what flush.ms and rolled segments call for.
func (m *Manager) Maintain() error {
	return m.eachPartition("sync", func(p *Partition) error { return p.log.Maintain() })
}

// MaintainPeriod is how long to wait before the next Maintain: short enough for
// the smallest flush.ms.
func (m *Manager) MaintainPeriod() time.Duration {
	period := longestMaintainPeriod
	for _, t := range m.View().sorted {
		period = min(period, t.Settings.FlushInterval/2)
	}
	return max(period, time.Millisecond)
}

// SyncCompacted syncs the logs of compacted topics. A tombstone may go only once
// no power loss can take it from a replica that keeps the value it deleted.
func (m *Manager) SyncCompacted() error {
	return m.eachPartition("sync", func(p *Partition) error {
		if !p.Settings().Compact {
			return nil
		}
		p.mu.Lock()
		end, cuts, synced := p.log.EndOffset(), p.cuts, p.syncedEnd
		p.mu.Unlock()
		if end == synced {
			return nil
		}
		if err := p.log.Sync(); err != nil {
			return err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if cuts == p.cuts {
			p.syncedEnd = end
			p.reportNow()
		}
		return nil
	})
}

// ApplyRetention deletes the segments that are past their topic's limits.
func (m *Manager) ApplyRetention() error {
	return m.eachPartition("apply retention to", func(p *Partition) error {
		start := p.log.StartOffset()
		err := p.log.ApplyRetention()
		if p.log.StartOffset() != start {
			p.startMoved()
		}
		return err
	})
}

// startMoved tells consumers and the other replicas of a new log start.
func (p *Partition) startMoved() {
	var out Outbox
	p.mu.Lock()
	out.touch(p.cursors)
	p.reportNow()
	p.notifyWatchers()
	p.mu.Unlock()
	out.Flush()
}

// eachPartition goes on after a failure. A log that was just deleted is none.
func (m *Manager) eachPartition(action string, do func(*Partition) error) error {
	var first error
	for _, p := range m.View().hosted {
		if err := do(p); err != nil && first == nil && !errors.Is(err, engine.ErrClosed) {
			first = fmt.Errorf("%s partition %s: %w", action, p.id, err)
		}
	}
	return first
}

// FollowerLag is how many offsets the slowest follower trails this leader by.
func (p *Partition) FollowerLag() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader == nil {
		return 0
	}
	return p.leader.MaxFollowerLag()
}
