package engine

import (
	"errors"
	"fmt"

	"github.com/highwater-log/highwater/engine/record"
)

// AppendReplicated is a follower's append: it keeps the leader's offsets, gaps
// included. It ignores a partial last batch, and stops before a batch whose epoch
// exceeds maxEpoch. If a batch is corrupt or out of order, those before it are
// kept. A first batch that starts below the log end gives [ErrOverlap], unless
// the log is empty and can restart there.
func (l *Log) AppendReplicated(data []byte, maxEpoch int32) error {
	if err := l.rewindIfEmpty(data, maxEpoch); err != nil {
		return err
	}
	l.appendMu.Lock()
	leftGap, err := l.appendReplicated(data, maxEpoch)
	l.appendMu.Unlock()
	if leftGap {
		// Without a summary to vouch for it, recovery would take the gap for a loss.
		err = errors.Join(err, l.settle())
	}
	return err
}

func (l *Log) rewindIfEmpty(data []byte, maxEpoch int32) error {
	end := l.end.Load()
	if l.start.Load() != end {
		return nil
	}
	if b, _, _ := nextReplicated(data, maxEpoch); b != nil && rises(b, 0) && b.BaseOffset() < end {
		return l.Reset(b.BaseOffset())
	}
	return nil
}

// nextReplicated returns the next batch that a follower may store, or nil.
func nextReplicated(data []byte, maxEpoch int32) (b record.Batch, rest []byte, err error) {
	if len(data) == 0 {
		return nil, nil, nil
	}
	b, rest, err = record.Next(data)
	if errors.Is(err, record.ErrPartial) {
		return nil, nil, nil
	}
	if err == nil {
		err = b.Verify()
	}
	if err != nil || b.LeaderEpoch() > maxEpoch {
		return nil, nil, err
	}
	return b, rest, nil
}

func (l *Log) appendReplicated(data []byte, maxEpoch int32) (leftGap bool, err error) {
	if err := l.writable(); err != nil {
		return false, err
	}
	w, cfg, now := &l.writer, l.config.Load(), l.now()
	run := data // from the first staged byte
	commit := func() error {
		staged := w.extent.Size - w.published
		w.runs, run = append(w.runs, run[:staged]), run[staged:]
		return l.commit()
	}
	for first := true; ; first = false {
		b, rest, err := nextReplicated(data, maxEpoch)
		if b != nil && !rises(b, w.extent.Next) {
			b, err = nil, outOfOrder(b, w.extent.Next, first)
		}
		if b == nil {
			return leftGap, errors.Join(commit(), err)
		}
		if w.extent.mustRoll(b, w.limits(cfg), now) {
			// A segment is based at its predecessor's end, which lets recovery tell
			// a lost tail from a gap, unless its index could not reach that far.
			base := w.extent.Next
			if b.LastOffset()-base > maxOffsetSpan {
				base, leftGap = b.BaseOffset(), true
			}
			if err := inOrder(commit, func() error { return l.roll(base) }); err != nil {
				return leftGap, err
			}
		}
		w.stage(b, cfg, now)
		data = rest
	}
}

func outOfOrder(b record.Batch, next int64, first bool) error {
	cause := record.ErrCorrupt
	if first && rises(b, 0) {
		cause = ErrOverlap
	}
	return fmt.Errorf("%w: offsets %d to %d cannot follow a log that ends at %d", cause, b.BaseOffset(), b.LastOffset(), next)
}
