package engine

import (
	"fmt"

	"github.com/highwater-log/highwater/engine/record"
)

// Appended is the outcome for one batch. After an error both offsets are -1.
type Appended struct {
	BaseOffset int64
	EndOffset  int64 // exclusive
	Duplicate  bool  // the batch is a retry, and the offsets are the original's
	Err        error
}

func refused(err error) Appended { return Appended{BaseOffset: -1, EndOffset: -1, Err: err} }

// Append is a leader's append. It stamps validated batches in place with their
// offsets and the epoch, and writes all that share a segment with one system
// call. Each batch is judged in order and gets its outcome in results, which
// must be as long as batches; a refusal does not stop the others.
func (l *Log) Append(leaderEpoch int32, batches []record.Batch, results []Appended) {
	l.appendMu.Lock()
	defer l.appendMu.Unlock()
	if decided, err := l.append(leaderEpoch, batches, results); err != nil {
		for i := decided; i < len(batches); i++ {
			results[i] = refused(err)
		}
	}
}

// append returns, with an error, how many of the outcomes stand.
func (l *Log) append(leaderEpoch int32, batches []record.Batch, results []Appended) (decided int, err error) {
	if err := l.writable(); err != nil {
		return 0, err
	}
	w, cfg, now := &l.writer, l.config.Load(), l.now()
	for i, b := range batches {
		if results[i] = w.judge(b, cfg); results[i].Err != nil || results[i].Duplicate {
			continue
		}
		b.Stamp(w.extent.Next, leaderEpoch)
		if w.extent.mustRoll(b, w.limits(cfg), now) {
			if err := l.commit(); err != nil {
				return decided, err
			}
			decided = i
			if err := l.roll(w.extent.Next); err != nil {
				return decided, err
			}
		}
		w.stage(b, cfg, now)
		w.runs = append(w.runs, b)
	}
	return decided, l.commit()
}

// judge returns the outcome that a batch has if its write succeeds.
func (w *writer) judge(b record.Batch, cfg *Config) Appended {
	if len(b) < record.HeaderSize || b.Size() != len(b) || b.LastOffset() < b.BaseOffset() {
		return refused(fmt.Errorf("%w: not exactly one batch", record.ErrCorrupt))
	}
	if int64(len(b)) > cfg.SegmentBytes {
		return refused(ErrBatchExceedsSegment)
	}
	next := w.extent.Next
	original, retry, err := w.producers.check(b, next == 0)
	switch {
	case err != nil:
		return refused(err)
	case retry:
		return Appended{BaseOffset: original.BaseOffset, EndOffset: original.LastOffset + 1, Duplicate: true}
	}
	return Appended{BaseOffset: next, EndOffset: next + b.LastOffset() - b.BaseOffset() + 1}
}
