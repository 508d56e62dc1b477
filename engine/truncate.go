package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/highwater-log/highwater/engine/vfs"
)

// Truncate removes the batch that holds offset and all after it, with their
// epochs and producer state, and lowers the high watermark if it must. What it
// removes never comes back after a crash. The log then ends with a batch or is
// empty: no follower could copy an end that lay in a gap left by compaction.
//
// It does not wait for readers: their spans report [Span.Cut]. The positions that
// were cut are never written again, because the log goes on in a new segment.
func (l *Log) Truncate(offset int64) error {
	if offset < 0 {
		return fmt.Errorf("%w: cannot truncate to %d", ErrOffsetOutOfRange, offset)
	}
	if done, err := l.truncateNothing(offset); done {
		return err
	}
	return l.exclusively(func() error {
		if err := l.writable(); err != nil || offset >= l.end.Load() {
			return err
		}
		if offset < l.start.Load() {
			return l.store.fail(l.reset(offset))
		}
		c, err := l.planTruncation(offset)
		if err != nil {
			return l.store.failUnlessTransient(err)
		}
		if c.end < l.start.Load() {
			return l.store.fail(l.reset(c.end))
		}
		return l.store.fail(l.truncate(c))
	})
}

// truncateNothing handles the usual case after an election without waiting for a sync.
func (l *Log) truncateNothing(offset int64) (done bool, err error) {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	if offset < l.end.Load() {
		return false, nil
	}
	l.epochs.dropFrom(l.end.Load())
	return true, l.writable()
}

// Reset empties the log and restarts it at an offset, durably.
func (l *Log) Reset(startOffset int64) error {
	if startOffset < 0 {
		return fmt.Errorf("%w: cannot restart at %d", ErrOffsetOutOfRange, startOffset)
	}
	return l.exclusively(func() error {
		if err := l.writable(); err != nil {
			return err
		}
		return l.store.fail(l.reset(startOffset))
	})
}

// A cut says where a log is to end.
type cut struct {
	end  int64
	kept int // how many segments stay, the shortened one included
	// shortened is what remains of the last segment kept, with its index entries
	// in memory. It is nil if that segment stays as it is.
	shortened *extent
	history   history
	// setAside keeps the .log files of the other segments under another name.
	setAside bool
}

// planTruncation reads the headers that stay in the segment that holds offset,
// to rebuild its indexes and the producers' windows.
func (l *Log) planTruncation(offset int64) (cut, error) {
	i := l.find(offset)
	c := cut{end: offset, kept: i + 1}
	encoded, err := l.historyBefore(i)
	if err != nil {
		return c, err
	}
	if c.history, err = decodeHistory(encoded); err != nil {
		return c, err
	}
	old, cfg, now := l.segments[i].extent, l.config.Load(), l.now()
	remains := emptyExtent(old.Base)
	path := l.folder.segmentPath(old.Base, logSuffix)
	err = l.folder.withFile(path, vfs.ReadOnly, func(file vfs.File) error {
		s := newScanner(file, path, old.Size, scanChunk)
		defer s.close()
		for s.more() {
			b, err := s.header()
			if err != nil {
				return err
			}
			if b.LastOffset() >= offset {
				c.end = max(remains.Next, min(offset, b.BaseOffset()))
				break
			}
			remains.add(b, cfg.IndexIntervalBytes, now)
			c.history.producers.observe(b, now)
			s.skip(b)
		}
		return nil
	})
	start := l.start.Load()
	if err == nil && remains.Size == 0 && old.Base > start && i > 0 && l.segments[i-1].extent.Next < old.Base {
		return l.planTruncation(max(l.segments[i-1].extent.Next, start))
	}
	if c.end = max(remains.Next, min(c.end, start)); c.end == old.Base {
		c.kept = i
	} else {
		c.shortened = &remains
	}
	l.viewMu.Lock()
	c.history.epochs = slices.Clone(l.epochs)
	l.viewMu.Unlock()
	c.history.epochs.dropFrom(c.end)
	return c, err
}

// historyBefore returns the history with which a segment began.
func (l *Log) historyBefore(i int) ([]byte, error) {
	base := l.prologue
	if i > 0 {
		previous := l.segments[i-1]
		if previous.history != nil {
			return previous.history, nil
		}
		base = previous.base
	}
	if base == noPrologue {
		return nil, nil
	}
	s, err := l.folder.readSummary(base, summarySuffix)
	if err != nil {
		return nil, err
	}
	return s.history, nil
}

func (l *Log) truncate(c cut) error {
	if c.end < l.dirty {
		if err := l.saveBounds(bounds{Start: l.start.Load(), Dirty: c.end}); err != nil {
			return err
		}
	}
	if err := l.applyCut(c); err != nil {
		return err
	}
	if c.shortened != nil && c.shortened.Next < c.end {
		return l.syncLocked(false) // The gap needs a summary to vouch for it.
	}
	return nil
}

// reset moves in steps that each leave a log that recovery understands: an empty
// one at the old place, the new start on record, an empty one at the new place.
func (l *Log) reset(start int64) error {
	first := l.segments[0].base
	if len(l.segments) > 1 || l.size.Load() > 0 {
		if err := l.applyCut(cut{end: first}); err != nil {
			return err
		}
	}
	if err := l.dropPrologue(); err != nil {
		return err
	}
	if err := l.saveBounds(bounds{Start: start, Dirty: start}); err != nil {
		return err
	}
	return l.applyCut(cut{end: start})
}

// applyCut ends the log at c.end by putting an empty segment there. That name,
// once durable, is the whole decision: recovery ignores whatever the segment
// before it holds from that offset on, and the segments after it no longer
// follow on. So no file's data needs a sync.
func (l *Log) applyCut(c cut) error {
	doomed := slices.Clone(l.segments[c.kept:])
	changed := doomed
	if c.shortened != nil {
		changed = slices.Clone(l.segments[c.kept-1:])
	}
	if err := l.dropSummaries(changed); err != nil {
		return err
	}
	next, err := l.folder.replaceSegment(c.end)
	if err != nil {
		return err
	}
	l.publishCut(c, changed, next)
	if c.shortened != nil {
		if err := l.shorten(changed[0], *c.shortened); err != nil {
			return err
		}
	}
	doomed = slices.DeleteFunc(doomed, func(s *segment) bool { return s.base == c.end })
	for _, s := range doomed {
		if err := l.discard(s.base, c.setAside); err != nil {
			return err
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	return l.folder.sync()
}

// dropSummaries durably lowers the recovery point to below the given segments.
func (l *Log) dropSummaries(segments []*segment) error {
	dropped := false
	for _, s := range segments {
		path := l.folder.segmentPath(s.base, summarySuffix)
		_, err := l.folder.fs.Stat(path)
		if err == nil {
			dropped, err = true, l.folder.fs.Remove(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if !dropped {
		return nil
	}
	return l.folder.sync()
}

// replaceSegment durably puts an empty segment at base, in one step even if
// another is there.
func (f folder) replaceSegment(base int64) (*segment, error) {
	s, path := newSegment(emptyExtent(base)), f.segmentPath(base, logSuffix)
	return s, inOrder(
		func() error { return vfs.WriteFile(f.fs, path+tempSuffix, nil) },
		func() error { return f.fs.Rename(path+tempSuffix, path) },
		f.sync,
		func() error { return f.createIndexes(&s.extent) },
		func() (err error) {
			s.handle, err = f.openSegment(&s.extent, vfs.ReadWrite, 0)
			return err
		})
}

// publishCut shows readers the shorter log, before any byte leaves a file.
func (l *Log) publishCut(c cut, changed []*segment, next *segment) {
	var history []byte
	if c.shortened != nil {
		c.shortened.indexTime()
		history = c.history.encode()
	}
	l.viewMu.Lock()
	l.truncations.Add(1)
	handles := l.detachAll(changed)
	for _, s := range l.segments[c.kept:] {
		s.cutAt.Store(0)
	}
	if c.shortened != nil {
		s := changed[0]
		s.extent, s.end, s.history = *c.shortened, c.end, history
		s.cutAt.Store(c.shortened.Size)
	}
	l.setSegments(append(l.segments[:c.kept:c.kept], next))
	l.recent.restart(c.end)
	l.epochs = c.history.epochs
	l.moveEnd(c.end, c.kept == 0)
	l.viewMu.Unlock()
	releaseAll(handles)
	l.activate(next, l.config.Load().IndexBytes)
	l.writer.producers = c.history.producers
}

// moveEnd stores the offsets in an order in which a reader without the lock
// still sees start <= highWatermark <= end.
func (l *Log) moveEnd(end int64, empty bool) {
	l.start.Store(min(l.start.Load(), end))
	l.highWatermark.Store(min(l.highWatermark.Load(), end))
	l.synced.Store(min(l.synced.Load(), end))
	l.end.Store(end)
	if empty {
		l.synced.Store(end)
		l.highWatermark.Store(end)
		l.start.Store(end)
	}
}

// shorten makes a segment's files match what remains of it.
func (l *Log) shorten(s *segment, remains extent) error {
	err := inOrder(
		func() error { return l.folder.trimSegment(&remains) },
		func() error { return l.folder.createIndexes(&remains) })
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	s.extent = remains
	return err
}

func (f folder) trimSegment(e *extent) error {
	return f.withFile(f.segmentPath(e.Base, logSuffix), vfs.ReadWrite, func(file vfs.File) error {
		return file.Truncate(e.Size)
	})
}

func (l *Log) discard(base int64, setAside bool) error {
	if setAside {
		if err := l.folder.setAsideSegment(base); err != nil {
			return err
		}
	}
	return l.folder.removeSegment(base, logSuffix, indexSuffix, timeIndexSuffix)
}
