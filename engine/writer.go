package engine

import (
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
