package cleaner

import (
	"cmp"
	"math"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
)

const (
	// relayedWrites is how many chunks may be on their way to the new segment.
	relayedWrites = 4
	// maxSegmentBytes is what [engine.Pass.Rewrite] takes, whatever segment.bytes is.
	maxSegmentBytes = math.MaxInt32
)

// rewriteAll goes oldest first, so that wherever it stops, no tombstone has gone
// or started to expire while an older value of its key remains.
func (p *pass) rewriteAll(segments []engine.Segment) error {
	for _, s := range segments {
		if s.Size > 0 {
			p.finalBase = s.Base
		}
	}
	for len(segments) > 0 {
		n := mergeable(segments, p.candidate.Log.Config())
		changes, err := p.changes(segments[:n])
		if changes && err == nil {
			err = p.replace(segments[:n])
		}
		if p.lostToRetention(segments[0], err) {
			n = 1
			p.landmarks.rewind()
		} else if err != nil {
			return err
		}
		segments = segments[n:]
	}
	return nil
}

// changes reports whether replacing a run would change anything. It reads no
// further than the first change.
func (p *pass) changes(run []engine.Segment) (changes bool, err error) {
	if len(run) > 1 {
		return true, nil
	}
	before := p.landmarks
	err = p.judgeSegment(run[0], func(_ record.Batch, v verdict) error {
		if v.action == copyBatch {
			return nil
		}
		changes, p.landmarks = true, before // The segment will be read again.
		return errEnough
	})
	return changes, err
}

func (p *pass) judgeSegment(s engine.Segment, act func(record.Batch, verdict) error) error {
	return p.scan(s, s.Base, func(b record.Batch, last bool) error {
		// The final batch tells a reader how far it has got when nothing follows.
		v, err := p.judge.verdict(b, p.landmarks.next(b) || last && s.Base == p.finalBase)
		if err != nil {
			return err
		}
		return act(b, v)
	})
}

// replace swaps a run of segments for one that holds what stays of them.
func (p *pass) replace(run []engine.Segment) error {
	w, err := p.log.Rewrite(run)
	if err != nil {
		return err
	}
	defer w.Abort()
	out := &relay[byte]{consume: func(batches []byte) error {
		_, err := w.Write(batches)
		return err
	}}
	if p.options.Overlap {
		out.overlap(relayedWrites-1, chunkBytes+chunkBytes/4) // The batch that fills a chunk overshoots it.
	}
	removed, err := p.sift(run, out)
	if err := cmp.Or(out.close(), err); err != nil {
		return err
	}
	if err := w.Commit(); err != nil {
		return err
	}
	p.report.add(removed)
	return nil
}

// sift sends out what stays of a run.
func (p *pass) sift(run []engine.Segment, out *relay[byte]) (removed Totals, err error) {
	room := p.segmentLimit // What is left if the rest of the run stays as it is.
	for _, s := range run {
		room -= s.Size
	}
	keep := func(b record.Batch, v verdict) (err error) {
		removed.RecordsRemoved += int64(v.removed)
		removed.TombstonesExpired += int64(v.expired)
		start := len(out.buffer)
		room += int64(len(b))
		out.buffer, err = v.applyWithin(room, out.buffer, b)
		room -= int64(len(out.buffer) - start)
		if err != nil || len(out.buffer) < chunkBytes {
			return err
		}
		return p.flush(out)
	}
	for _, s := range run {
		if err := p.judgeSegment(s, keep); err != nil {
			return Totals{}, err
		}
	}
	return removed, p.flush(out)
}

// applyWithin leaves out a delete horizon that would take the batch past room: a
// horizon lengthens every timestamp, and its tombstones can wait for a later pass.
func (v verdict) applyWithin(room int64, dst []byte, b record.Batch) ([]byte, error) {
	out, err := v.apply(dst, b)
	if err != nil || !v.filter.SetHorizon || int64(len(out)-len(dst)) <= room {
		return out, err
	}
	if v.filter.SetHorizon = false; v.removed == 0 {
		v.action = copyBatch
	}
	return v.apply(out[:len(dst)], b)
}

// apply appends to dst what stays of b.
func (v verdict) apply(dst []byte, b record.Batch) ([]byte, error) {
	switch v.action {
	case copyBatch:
		return append(dst, b...), nil
	case filterBatch:
		return v.filter.Apply(dst, b)
	case emptyBatch:
		return record.AppendEmpty(dst, b), nil
	default:
		return dst, nil
	}
}

func (p *pass) flush(out *relay[byte]) error {
	n := len(out.buffer)
	if n == 0 {
		return nil
	}
	if err := out.send(); err != nil {
		return err
	}
	p.report.BytesWritten += int64(n)
	return p.pace(n)
}
