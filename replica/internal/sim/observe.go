package sim

import (
	"bytes"
	"errors"
	"math"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/internal/live"
)

var anyReplica = live.Reader{LeaderEpoch: live.AnyEpoch, FromFollower: true}

// watch is how a replica stood after the last event of its process.
type watch struct {
	begun            bool
	highWatermark    int64
	epoch, lastEpoch int32
}

// observe looks at a process's replicas as a consumer could, after every event.
func (p *process) observe() {
	for _, r := range p.manager.View().Hosted() {
		p.observeReplica(r, &p.watches[r.ID().Index])
	}
}

func (p *process) observeReplica(r *live.Partition, w *watch) {
	l, log, before := p.ledgerOf(r), r.Log(), *w
	epoch, leading := r.Leadership()
	start, highWatermark, end := log.StartOffset(), log.HighWatermark(), log.EndOffset()
	*w = watch{true, highWatermark, epoch, log.LastEpoch()}

	// A follower may start over, or drop what an excused election has lost.
	mayRetreat := !leading && (start == end || l.eraOf(before.lastEpoch) != l.eraOf(epoch) || len(l.eras) > 1 && before.highWatermark <= l.deletable)
	switch {
	case start > highWatermark || highWatermark > end:
		p.failf("broker %d has %v with start %d, high watermark %d and end %d", p.id, r.ID(), start, highWatermark, end)
	case start > l.deletable:
		p.failf("broker %d has deleted %v below %d, and nothing allowed more than %d", p.id, r.ID(), start, l.deletable)
	case highWatermark < before.highWatermark && !mayRetreat:
		p.failf("the high watermark of %v on broker %d retreats from %d to %d", r.ID(), p.id, before.highWatermark, highWatermark)
	}

	if highWatermark > before.highWatermark {
		if p.trace != nil {
			p.tracef("broker %d commits %v to %d", p.id, r.ID(), highWatermark)
		}
		for _, s := range p.readCommitted(r, before.highWatermark) {
			if l.eraOf(s.epoch) == l.eraOf(epoch) {
				l.commit(s.message, s.offset, epoch)
			}
		}
	}
	switch {
	case leading && (!before.begun || epoch != before.epoch):
		p.auditNewLeader(r)
	case !before.begun:
		p.auditCommitted(r)
	}
	if *w != before {
		l.checkElectable()
	}
	if leading {
		p.checkLatestOffset(r, l.eraOf(epoch))
	}
}

// checkLatestOffset requires that the end which consumers are told never falls.
func (p *process) checkLatestOffset(r *live.Partition, e *era) {
	found, err := r.FindOffset(live.Reader{LeaderEpoch: live.AnyEpoch}, live.Latest)
	if err != nil || found.LeaderEpoch < e.latestEpoch {
		return
	}
	if found.Offset < e.latest {
		p.failf("the latest offset of %v falls from %d to %d on broker %d", r.ID(), e.latest, found.Offset, p.id)
	}
	e.latest, e.latestEpoch = found.Offset, found.LeaderEpoch
}

// stored is a record in a log.
type stored struct {
	*message
	offset int64
	epoch  int32
}

// readCommitted returns what a consumer gets from an offset on.
func (p *process) readCommitted(r *live.Partition, from int64) []stored {
	return p.readAll(max(from, r.Log().StartOffset()), func(offset int64) (engine.Span, error) {
		read, err := r.Read(anyReplica, offset, math.MaxInt32, true)
		return read.Span, err
	})
}

// readLog returns the uncommitted records too.
func (p *process) readLog(log *engine.Log) []stored {
	return p.readAll(log.StartOffset(), func(offset int64) (engine.Span, error) {
		return log.Read(offset, log.EndOffset(), math.MaxInt32, true)
	})
}

func (p *process) readAll(offset int64, read func(offset int64) (engine.Span, error)) (records []stored) {
	defer func(exhausted bool) { p.outOfDescriptors = exhausted }(p.outOfDescriptors)
	p.outOfDescriptors = false // The checks must see the log whatever clients can.
	for {
		span, err := read(offset)
		if errors.Is(err, engine.ErrOffline) {
			p.unreadable = true
			return records
		}
		p.mustRead(offset, err)
		if span.Len() == 0 {
			return records
		}
		data := make([]byte, span.Len())
		_, err = span.ReadAt(data, 0)
		span.Release()
		p.mustRead(offset, err)
		for len(data) > 0 {
			var b record.Batch
			b, data, err = record.Next(data)
			p.mustRead(offset, err)
			records, offset = p.decode(records, b, offset), b.LastOffset()+1
		}
	}
}

func (p *process) decode(records []stored, b record.Batch, from int64) []stored {
	if p.mustRead(from, b.Verify()); b.IsControl() {
		return records
	}
	for r, err := range b.Records(math.MaxInt32) {
		p.mustRead(from, err)
		m := p.messages[r.Timestamp]
		if m == nil || !bytes.Equal(r.Key, m.keyBytes()) || !bytes.Equal(r.Value, m.valueBytes()) {
			p.failf("broker %d has %s=%s at offset %d, which nobody wrote", p.id, r.Key, r.Value, r.Offset)
		}
		if r.Offset >= from {
			records = append(records, stored{m, r.Offset, b.LeaderEpoch()})
		}
	}
	return records
}

func (p *process) mustRead(offset int64, err error) {
	if err != nil {
		p.failf("broker %d cannot read from offset %d: %v", p.id, offset, err)
	}
}
