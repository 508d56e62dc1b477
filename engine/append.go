package engine

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// indexWriteBytes is how much of an index gathers in memory before it is written.
const indexWriteBytes = 32 << 10

// A writer is the appending side of a log, guarded by the append lock. Batches
// are staged one by one, then written together, and only then published.
type writer struct {
	segment   *segment
	handle    *handle
	extent    extent // with the staged batches
	published int64  // the size without them

	// Producers run ahead of the write, so that a batch sees those staged before
	// it. Nobody sees them after a failed write, since the store is then offline.
	producers producers

	runs     [][]byte
	places   []place
	epochs   epochs
	stagedAt int64

	indexBytes int    // the limit that the mappings were sized for
	jitter     uint64 // differs from segment to segment
	summarised bool   // the summary on disk describes the extent
}

// indexCapacity allows for the closing entry of a time index that is already full.
func (w *writer) indexCapacity() int { return w.indexBytes + timeEntrySize }

// activate points the writer at a segment whose files are open.
func (l *Log) activate(s *segment, indexBytes int) {
	w := &l.writer
	w.segment, w.handle, w.extent, w.published = s, s.handle, s.extent, s.extent.Size
	w.indexBytes, w.summarised = indexBytes, false
	name := crc32.Checksum([]byte(l.id.String()), castagnoli)
	w.jitter = rand.NewPCG(uint64(name), uint64(s.base)).Uint64()
}

func (w *writer) limits(cfg *Config) rollLimits {
	age := cfg.SegmentAge.Milliseconds()
	if jitter := min(cfg.SegmentJitter.Milliseconds(), age); jitter > 0 {
		age -= int64(w.jitter % uint64(jitter))
	}
	return rollLimits{bytes: cfg.SegmentBytes, ageMillis: age, indexBytes: min(cfg.IndexBytes, w.indexBytes)}
}

// stage takes in a stamped batch. Its bytes must be among the runs by the next commit.
func (w *writer) stage(b record.Batch, cfg *Config, now int64) {
	w.places = append(w.places, place{last: b.LastOffset(), position: int32(w.extent.Size), size: int32(len(b))})
	w.epochs.assign(b.LeaderEpoch(), b.BaseOffset())
	w.stagedAt = now
	w.producers.observe(b, now)
	w.extent.add(b, cfg.IndexIntervalBytes, now)
}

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

// commit writes the staged batches and shows them to readers.
func (l *Log) commit() error {
	w := &l.writer
	defer w.unstage()
	if len(w.places) == 0 {
		return nil
	}
	if err := w.handle.file.WriteAt(w.runs, w.published); err != nil {
		return l.store.fail(err)
	}
	if len(w.extent.offsets.tail) >= indexWriteBytes {
		if err := l.writeIndexes(); err != nil {
			return err
		}
	}
	l.viewMu.Lock()
	w.segment.extent = w.extent
	l.recent.add(w.places, w.stagedAt)
	for _, start := range w.epochs {
		l.epochs.assign(start.Epoch, start.Offset)
	}
	l.size.Add(w.extent.Size - w.published)
	l.end.Store(w.extent.Next)
	l.viewMu.Unlock()
	w.published, w.summarised = w.extent.Size, false
	return nil
}

func (w *writer) unstage() {
	clear(w.runs)
	w.runs, w.places, w.epochs = w.runs[:0], w.places[:0], w.epochs[:0]
}

// writeIndexes moves the writer's index entries to their files. For want of a
// descriptor they simply stay in memory.
func (l *Log) writeIndexes() error {
	w, f := &l.writer, l.folder
	err := f.extendIndex(f.segmentPath(w.extent.Base, indexSuffix), &w.extent.offsets, &w.handle.offsets, w.indexCapacity())
	if err == nil {
		err = f.extendIndex(f.segmentPath(w.extent.Base, timeIndexSuffix), &w.extent.times, &w.handle.times, w.indexCapacity())
	}
	if vfs.OutOfDescriptors(err) {
		return nil
	}
	return l.store.fail(err)
}

// roll seals the active segment and starts another. It syncs nothing: the old
// segment waits, unsettled, for Maintain or Sync.
func (l *Log) roll(base int64) error {
	next, err := l.folder.createSegment(base)
	if err != nil {
		return l.store.failUnlessTransient(err)
	}
	w := &l.writer
	w.extent.indexTime()
	if err := l.writeIndexes(); err != nil {
		next.handle.release()
		return err
	}
	history := l.encodeHistory()
	l.viewMu.Lock()
	w.segment.extent, w.segment.end, w.segment.history = w.extent, base, history
	l.segments, l.unsettled = append(l.segments, next), append(l.unsettled, w.segment)
	l.recent.restart(base)
	l.viewMu.Unlock()
	l.activate(next, l.config.Load().IndexBytes)
	return nil
}

// encodeHistory needs the append lock, with nothing staged.
func (l *Log) encodeHistory() []byte {
	l.viewMu.Lock()
	h := history{append(epochs(nil), l.epochs...), l.writer.producers}
	l.viewMu.Unlock()
	h.epochs.dropFrom(l.writer.extent.Next) // A leadership without batches ends with the process.
	return h.encode()
}

// rollIf seals the active segment if it has batches and is due.
func (l *Log) rollIf(due func(*extent) bool) error {
	l.appendMu.Lock()
	defer l.appendMu.Unlock()
	e := &l.writer.extent
	if err := l.writable(); err != nil || e.Size == 0 || !due(e) {
		return err
	}
	return l.roll(e.Next)
}
