package sim

import (
	"errors"
	"time"

	"github.com/highwater-log/highwater/cleaner"
	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/vfs"
	"github.com/highwater-log/highwater/replica/internal/live"
)

func (p *process) startUpkeep() {
	p.every(tickPeriod, func() error {
		p.manager.Tick()
		return p.store.Err()
	})
	p.every(250*ms, p.manager.Maintain)
	p.every(time.Second, p.store.Checkpoint)
	if p.settings.deletes() {
		p.every(300*ms, p.applyRetention)
	}
	if p.settings.compact {
		p.every(250*ms, p.manager.SyncCompacted)
	}
	if period, ok := p.settings.cleaningPeriods[p.id]; ok {
		p.every(period, p.cleanAll)
	}
}

// every repeats a chore, about once a period.
func (p *process) every(period time.Duration, chore func() error) {
	var repeat func()
	work := func() {
		if err := chore(); errors.Is(err, engine.ErrOffline) || !vfs.OutOfDescriptors(err) {
			p.check(err)
		}
		p.after(p.between(period/2, period*3/2), repeat)
	}
	repeat = func() { p.run(work) }
	p.after(p.between(0, period), repeat)
}

func (p *process) applyRetention() error {
	// Noted beforehand, because the process may die half way.
	for _, r := range p.manager.View().Hosted() {
		p.ledgerOf(r).allowDeletion(r.Log().HighWatermark())
	}
	return p.manager.ApplyRetention()
}

func (p *process) cleanAll() error {
	for _, r := range p.manager.View().Hosted() {
		if err := p.clean(r, p.randomPass()); err != nil && !errors.Is(err, engine.ErrAborted) {
			return err
		}
	}
	return nil
}

func (c *cluster) plainPass() cleaner.Options {
	return cleaner.Options{Now: c.now(), Map: cleaner.MapConfig{Bytes: 1 << 10, EntryBytes: cleaner.WideEntry, LoadFactor: 0.9}}
}

// randomPass may fill its map, or let the world move on at each read and write.
func (p *process) randomPass() cleaner.Options {
	options := p.plainPass()
	if p.stormy && p.chance(0.2) {
		options.Map.Bytes = 4 * cleaner.WideEntry
	}
	if p.stormy && p.chance(0.3) {
		options.Pace = func(int) error {
			for range p.IntN(8) {
				p.step()
			}
			return nil
		}
	}
	return options
}

func (p *process) clean(r *live.Partition, options cleaner.Options) error {
	candidate := cleaner.Candidate{Log: r.Log(), Policy: cleaner.Policy{DeleteRetention: deleteRetention}, TombstoneFloor: r.TombstoneFloor()}
	report, err := cleaner.Clean(candidate, options)
	if report.RecordsRemoved > 0 && !p.dead {
		p.tracef("broker %d cleans %v below %d, with the floor at %d: %d records go, %d of them expired tombstones",
			p.id, r.ID(), report.To, candidate.TombstoneFloor, report.RecordsRemoved, report.TombstonesExpired)
		p.summary.Compacted += int(report.RecordsRemoved)
		p.auditCommitted(r)
	}
	return err
}
