package live

import (
	"errors"
	"slices"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/internal/isr"
)

// accept judges a follower's position and, if its log matches, counts it as an
// acknowledgement. It reports false if the position cannot be answered yet.
func (p *Partition) accept(c *cursor, out *Outbox) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.role.Load().leadsAt(c.LeaderEpoch) {
		return false
	}
	follower, empty := c.feed.follower, c.LastEpoch < 0
	electable := p.leader.MayBeInISR(follower) || slices.Contains(p.role.Load().ELR, follower)
	if c.judgement = judge(p.log, c.Position, electable); !empty && p.leader.MustStartOver(follower) {
		c.judgement = Judgement{Verdict: StartOver}
	}
	if c.judgement.Verdict != Matches {
		return true
	}

	now, lowWatermark := p.manager.opts.Now(), p.leader.LowWatermark(p.log.StartOffset())
	progress := isr.Progress{BrokerEpoch: c.brokerEpoch, LogStart: c.LogStart, LogEnd: c.LogEnd, SyncedEnd: c.SyncedEnd, Empty: empty}
	if !p.leader.Fetched(follower, progress, now) {
		return false
	}
	if !slices.Contains(p.cursors, c) {
		p.cursors = slices.DeleteFunc(p.cursors, func(old *cursor) bool { return old.feed.follower == follower })
		p.cursors = append(p.cursors, c)
	}
	p.advance(now, out)
	p.propose(now)
	if p.leader.LowWatermark(p.log.StartOffset()) != lowWatermark {
		p.notifyWatchers()
	}
	return !p.leader.Abandoned(follower)
}

// judge compares a follower's position with the leader's log. A follower that is
// electable is known to hold what was committed.
func judge(log *engine.Log, at Position, electable bool) Judgement {
	if at.LogEnd < log.StartOffset() {
		return Judgement{Verdict: StartOver}
	}
	if at.LastEpoch < 0 {
		if at.LogEnd > log.EndOffset() {
			return Judgement{Verdict: StartOver}
		}
		return Judgement{Verdict: Matches}
	}
	switch epoch, end := log.EpochEnd(at.LastEpoch); {
	case end < 0:
		return Judgement{Verdict: StartOver}
	case !electable && end <= log.StartOffset() && at.LogStart < end && at.LastEpoch < at.LeaderEpoch:
		// Retention has taken the epochs that could vouch for the follower's records.
		return Judgement{Verdict: StartOver}
	case epoch < at.LastEpoch || end < at.LogEnd:
		return Judgement{Verdict: Diverges, Epoch: epoch, EpochEnd: end}
	}
	return Judgement{Verdict: Matches}
}

func (p *Partition) marks() Marks {
	return Marks{LogStart: p.log.StartOffset(), HighWatermark: p.log.HighWatermark(), TombstoneFloor: p.tombstoneFloor.Load()}
}

// entryFor answers an accepted position, or reports that there is nothing to
// say. It takes no lock, so it never holds up an append.
func (p *Partition) entryFor(c *cursor, maxBytes int) (Entry, bool) {
	entry := Entry{Key: c.Key, LeaderEpoch: c.LeaderEpoch, Offset: c.LogEnd, Judgement: c.judgement}
	if end := p.log.EndOffset(); entry.Verdict == Matches && c.LogEnd < end {
		var err error
		entry.Span, err = p.log.Read(c.LogEnd, end, maxBytes, true)
		switch {
		case errors.Is(err, engine.ErrOffsetOutOfRange):
			entry.Verdict = StartOver // Retention has overtaken the follower.
		case err != nil && p.role.Load().leadsAt(c.LeaderEpoch):
			if p.stuck.Store(true); !c.readFailed {
				p.manager.opts.Log.Error("cannot read for a follower; retrying", "partition", p.id, "offset", c.LogEnd, "cause", err)
			}
		}
		c.readFailed = err != nil
	}
	entry.Marks = p.marks()
	// Checked last: a deposed leader may have truncated and refilled its log.
	if !p.role.Load().leadsAt(c.LeaderEpoch) {
		entry.Span.Release()
		return Entry{}, false
	}
	return entry, entry.Verdict != Matches || entry.Span.Len() > 0 || entry.Marks != c.sent
}
