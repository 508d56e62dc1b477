package live

import (
	"errors"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
)

// position says where the log ends, if p still follows through f.
func (p *Partition) position(f *Fetcher) (Position, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Position{
		Key: p.key, LeaderEpoch: p.role.Load().LeaderEpoch, LastEpoch: p.log.LastEpoch(),
		LogStart: p.log.StartOffset(), LogEnd: p.log.EndOffset(), SyncedEnd: p.syncedEnd,
		Eager: len(p.watchers) > 0,
	}, p.fetcher == f
}

// follow applies a leader's answer, unless it is to a position that is past.
func (p *Partition) follow(f *Fetcher, e *Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fetcher != f || p.role.Load().LeaderEpoch != e.LeaderEpoch || p.log.EndOffset() != e.Offset {
		return
	}
	before := p.marks()
	var err error
	switch e.Verdict {
	case Matches:
		err = p.extend(e)
	case Diverges:
		err = p.truncate(divergencePoint(p.log, e.Judgement))
	case StartOver:
		p.manager.opts.Log.Info("copying the partition anew from its leader", "partition", p.id, "from", e.LogStart, "had", e.Offset)
		p.syncedEnd = 0
		p.cuts++
		err = p.log.Reset(e.LogStart)
	default:
		err = errMalformed
	}
	after := p.marks()
	if after != before {
		p.notifyWatchers()
	}
	if err != nil {
		p.fail(err)
		return
	}
	p.failure = ""
	if e.Verdict != Matches || len(e.Data) > 0 || after.LogStart != before.LogStart {
		f.report(p)
	}
}

// divergencePoint is the end of the last epoch that both logs may share. The
// follower's high watermark will not do: committed records can lie above it.
func divergencePoint(log *engine.Log, leader Judgement) int64 {
	epoch, end := log.EpochEnd(leader.Epoch)
	if epoch == leader.Epoch {
		return min(end, leader.EpochEnd)
	}
	return end
}

func (p *Partition) extend(e *Entry) error {
	if len(e.Data) > 0 {
		err := p.log.AppendReplicated(e.Data, e.LeaderEpoch)
		if errors.Is(err, engine.ErrOverlap) {
			return p.truncate(record.Batch(e.Data).BaseOffset())
		}
		if err != nil {
			return err
		}
	}
	// A new leader's high watermark can trail what this replica knows already.
	if e.HighWatermark > p.log.HighWatermark() {
		p.log.SetHighWatermark(e.HighWatermark)
	}
	p.tombstoneFloor.Store(e.TombstoneFloor)
	if e.LogStart > p.log.StartOffset() {
		return p.log.AdvanceStart(e.LogStart)
	}
	return nil
}

func (p *Partition) truncate(offset int64) error {
	if committed := p.log.HighWatermark(); offset < committed {
		p.manager.opts.Log.Warn("committed records are lost: the new leader does not have them",
			"partition", p.id, "from", offset, "to", committed)
	}
	err := p.log.Truncate(offset)
	p.syncedEnd = min(p.syncedEnd, p.log.EndOffset())
	p.tombstoneFloor.Store(min(p.tombstoneFloor.Load(), p.log.EndOffset()))
	p.cuts++
	return err
}

// fail leaves the partition to be retried by Tick, so that the others go on.
func (p *Partition) fail(err error) {
	if cause := err.Error(); cause != p.failure {
		p.failure = cause
		p.manager.opts.Log.Error("cannot follow the leader; retrying", "partition", p.id, "cause", cause)
	}
	p.stuck.Store(true)
}
