package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// writebackBytes is how much a rewrite writes before it asks the disk to start,
// so that little is left for the final sync.
const writebackBytes = 4 << 20

// Segment describes a sealed segment.
type Segment struct {
	Base, End int64 // End is the next segment's base
	Size      int64
	// FirstTimestamp is the largest of the first batch, and MaxTimestamp of all.
	// Where records have none, the time of their append stands in.
	FirstTimestamp, MaxTimestamp     int64
	OffsetIndexBytes, TimeIndexBytes int

	segment *segment
}

// SealedSegments lists every segment but the active one, oldest first.
func (l *Log) SealedSegments() []Segment {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	list := make([]Segment, len(l.sealed()))
	for i, s := range l.sealed() {
		e := &s.extent
		list[i] = Segment{s.base, s.end, e.Size, e.oldest(), e.newest(), e.offsets.length(), e.times.length(), s}
	}
	return list
}

// FirstDirtyOffset returns the offset up to which the log has been compacted. It
// survives restarts, and truncation lowers it.
func (l *Log) FirstDirtyOffset() int64 {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	return max(l.dirty, l.start.Load())
}

// ProducerLastOffsets maps the id of each producer that the log remembers to the
// last offset of its last batch, whose header compaction must keep.
func (l *Log) ProducerLastOffsets() map[int64]int64 {
	l.appendMu.Lock()
	defer l.appendMu.Unlock()
	last := make(map[int64]int64, len(l.writer.producers))
	for id, p := range l.writer.producers {
		last[id] = p.latest().LastOffset
	}
	return last
}

// RollIfOlder seals the active segment if its first batch is at least this old,
// which brings a quiet log's last records within the cleaner's reach.
func (l *Log) RollIfOlder(age time.Duration) error {
	now := l.now()
	return l.rollIf(func(e *extent) bool { return age <= 0 || now-e.oldest() >= age.Milliseconds() })
}

// Pass is one round of compaction; a log may have one at a time. It holds no lock
// and needs no closing. Once the log is truncated or closed, its methods return
// [ErrAborted]. So does a call that needs a segment that retention has taken.
type Pass struct {
	// Segments were sealed when the pass began.
	Segments []Segment

	log         *Log
	truncations int64
}

// BeginPass starts a round of compaction.
func (l *Log) BeginPass() (*Pass, error) {
	p := &Pass{log: l, truncations: l.truncations.Load()}
	p.Segments = l.SealedSegments()
	return p, p.Err()
}

// Settle syncs the pass's segments: a record must not be dropped for a successor
// that a power cut could still take. Commit and Finish call it, so a caller need
// do so only to have it overlap with other work.
func (p *Pass) Settle() error {
	if err := inOrder(p.Err, p.log.settle); err != nil && !errors.Is(err, ErrClosed) {
		return err
	}
	return p.Err()
}

// Err returns why the pass cannot go on, or nil. It is cheap.
func (p *Pass) Err() error {
	if p.log.closed.Load() || p.log.truncations.Load() != p.truncations {
		return ErrAborted
	}
	return p.log.store.Err()
}

// locate returns where a run of the pass's segments lies in the log. The caller
// holds viewMu.
func (p *Pass) locate(run []Segment) (int, error) {
	if err := p.Err(); err != nil {
		return 0, err
	}
	first := p.log.find(run[0].Base)
	current := p.log.sealed()[first:]
	if len(current) < len(run) || !slices.EqualFunc(run, current[:len(run)], func(a Segment, b *segment) bool { return a.segment == b }) {
		return 0, ErrAborted
	}
	return first, nil
}

// Read returns a segment from the batch that holds offset, or the next after a
// gap, to its end. The caller must release the span.
func (p *Pass) Read(s Segment, offset int64) (Span, error) {
	l := p.log
	var r segmentReader
	for r.handle == nil {
		l.viewMu.Lock()
		_, err := p.locate([]Segment{s})
		if err == nil {
			r = l.reader(s.segment)
		}
		l.viewMu.Unlock()
		if err == nil && r.handle == nil {
			err = l.load(s.segment)
		}
		if err != nil {
			return Span{}, err
		}
	}
	batches := r.scanner()
	defer batches.close()
	if first, err := r.seek(&batches, offset); first == nil {
		r.handle.release()
		return Span{}, errors.Join(p.Err(), err)
	}
	return r.span(batches.position, r.extent.Size, false), nil
}

// Finish durably records that the log is compacted below an offset.
func (p *Pass) Finish(firstDirty int64) error {
	if err := p.Settle(); err != nil {
		return err
	}
	l := p.log
	l.structureMu.Lock()
	defer l.structureMu.Unlock()
	if err := p.Err(); err != nil || firstDirty == l.dirty {
		return err
	}
	return l.store.failUnlessTransient(l.saveBounds(bounds{Start: l.start.Load(), Dirty: min(firstDirty, l.end.Load())}))
}

// Rewrite is a segment being written to replace a run of others. End it with
// Commit or Abort.
type Rewrite struct {
	pass      *Pass
	run       []Segment
	path      string
	out       fileWriter // its file is nil once the rewrite has ended
	extent    extent
	writeback int64 // the position up to which the disk has been asked to start
}

// Rewrite starts the replacement for a run of neighbouring segments. What is
// written must fit one segment: 2 GiB, and offsets up to 2³¹-1 above the run's base.
func (p *Pass) Rewrite(run []Segment) (*Rewrite, error) {
	if len(run) == 0 {
		return nil, errors.New("engine: a rewrite needs at least one segment")
	}
	l := p.log
	l.structureMu.Lock() // The folder must not become another topic's meanwhile.
	defer l.structureMu.Unlock()
	if err := p.Err(); err != nil {
		return nil, err
	}
	path := l.folder.segmentPath(run[0].Base, logSuffix+cleanedSuffix)
	file, err := l.folder.fs.Open(path, vfs.Create)
	if err != nil {
		return nil, l.store.failUnlessTransient(err)
	}
	return &Rewrite{pass: p, run: slices.Clone(run), path: path, out: fileWriter{file: file}, extent: emptyExtent(run[0].Base)}, nil
}

// Write appends whole batches, with one system call. It checks their framing and
// offsets but not their checksums. After an error the rewrite has ended.
func (w *Rewrite) Write(batches []byte) (n int, err error) {
	if w.out.file == nil {
		return 0, ErrAborted
	}
	if err = inOrder(w.pass.Err, func() error { return w.index(batches) }); err == nil {
		n, err = w.out.Write(batches)
		err = w.pass.log.store.fail(err)
	}
	if err != nil {
		w.Abort()
		return 0, err
	}
	if pending := w.out.size - w.writeback; pending >= writebackBytes {
		w.out.file.StartSync(w.writeback, pending)
		w.writeback = w.out.size
	}
	return n, nil
}

func (w *Rewrite) index(batches []byte) error {
	last, interval := w.run[len(w.run)-1], w.pass.log.config.Load().IndexIntervalBytes
	for len(batches) > 0 {
		b, rest, err := record.Next(batches)
		if err != nil {
			return err
		}
		if !w.extent.follows(b) || b.LastOffset() >= last.End || w.extent.Size+int64(len(b)) > maxSegmentBytes {
			return fmt.Errorf("offsets %d to %d do not fit a segment of %d bytes for offsets %d to %d that has reached %d",
				b.BaseOffset(), b.LastOffset(), w.extent.Size, w.extent.Base, last.End-1, w.extent.Next)
		}
		w.extent.add(b, interval, last.MaxTimestamp)
		batches = rest
	}
	return nil
}

// Abort discards the rewrite. After Commit it does nothing, so it may be deferred.
func (w *Rewrite) Abort() {
	if w.out.file == nil {
		return
	}
	l := w.pass.log
	// Recovery removes whatever these two leave behind.
	_ = w.out.file.Close()
	w.out.file = nil
	l.structureMu.Lock()
	defer l.structureMu.Unlock()
	if !l.closed.Load() {
		_ = l.folder.fs.Remove(w.path)
	}
}

// Commit swaps the new segment in. After a crash the log holds either the whole
// run or its replacement, and readers keep the spans that they have.
func (w *Rewrite) Commit() error {
	if w.out.file == nil {
		return ErrAborted
	}
	defer w.Abort()
	l := w.pass.log
	if err := inOrder(w.pass.Settle, func() error { return l.store.fail(w.out.file.Sync()) }); err != nil {
		return err
	}
	// Closing a large deleted file is slow, and readers need the lock to open the new one.
	var replaced []*handle
	defer func() { releaseAll(replaced) }()
	l.structureMu.Lock()
	defer l.structureMu.Unlock()
	l.viewMu.Lock()
	first, err := w.pass.locate(w.run)
	l.viewMu.Unlock()
	if err != nil {
		return err
	}
	if err := w.declare(); err != nil {
		return l.store.failUnlessTransient(err)
	}
	// The swap is decided, and from here on only recovery may touch its files.
	err = w.out.file.Close()
	w.out.file = nil
	replaced, swapErr := w.swap(first)
	return l.store.fail(errors.Join(err, swapErr))
}

// declare writes the new segment's summary as the .swap file, whose presence
// decides the swap.
func (w *Rewrite) declare() error {
	f, last := w.pass.log.folder, w.run[len(w.run)-1]
	old, err := f.readSummary(last.Base, summarySuffix)
	if err != nil {
		return err
	}
	w.extent.indexTime()
	data, err := f.encodeSummary(w.path, w.extent, last.End, old.history)
	if err != nil {
		return err
	}
	return inOrder(f.sync, func() error { return f.replace(f.segmentPath(w.extent.Base, swapSuffix), data) })
}

// swap returns the handles of the old segments, for the caller to release.
func (w *Rewrite) swap(first int) ([]*handle, error) {
	l, bases := w.pass.log, make([]int64, len(w.run))
	for i, s := range w.run {
		bases[i] = s.Base
	}
	err := inOrder(
		l.folder.sync,
		func() error { return l.folder.finishSwap(bases[0], bases[1:]) },
		func() error { return l.folder.createIndexes(&w.extent) })
	if err != nil {
		return nil, err
	}
	cleaned := newSegment(w.extent)
	cleaned.end = w.run[len(w.run)-1].End
	l.viewMu.Lock()
	after := first + len(w.run)
	handles := l.detachAll(l.segments[first:after])
	l.setSegments(slices.Concat(l.segments[:first], []*segment{cleaned}, l.segments[after:]))
	l.viewMu.Unlock()
	return handles, nil
}

// finishSwap carries out a decided swap, from any point at which it was interrupted.
func (f folder) finishSwap(base int64, absorbed []int64) error {
	for _, other := range absorbed {
		if err := f.removeSegment(other, logSuffix, indexSuffix, timeIndexSuffix, summarySuffix); err != nil {
			return err
		}
	}
	err := f.fs.Rename(f.segmentPath(base, logSuffix+cleanedSuffix), f.segmentPath(base, logSuffix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	retire := func() error { return f.fs.Rename(f.segmentPath(base, swapSuffix), f.segmentPath(base, summarySuffix)) }
	return inOrder(f.sync, retire, f.sync)
}

// finishSwaps completes what a crash interrupted, and returns the names after it.
func (f folder) finishSwaps(names []string) ([]string, error) {
	swaps := basesWith(names, swapSuffix)
	if len(swaps) == 0 {
		return names, nil
	}
	for _, base := range swaps {
		s, err := f.readSummary(base, swapSuffix)
		if err != nil {
			return nil, err
		}
		absorbed := slices.DeleteFunc(basesWith(names, logSuffix), func(other int64) bool { return other <= base || other >= s.End })
		if err := f.finishSwap(base, absorbed); err != nil {
			return nil, err
		}
	}
	return f.fs.List(f.dir)
}
