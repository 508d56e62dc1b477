package engine

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/highwater-log/highwater/engine/vfs"
)

// maxOpenSegments bounds the descriptors that a log keeps for its old segments.
const maxOpenSegments = 32

// A segment is one .log file and its indexes. Log.viewMu guards it.
type segment struct {
	base   int64 // never changes
	extent extent
	end    int64   // the next segment's base, once sealed
	handle *handle // nil while the files are closed
	// history is what the segment's summary will hold, from when it is sealed
	// until that is written. Such a segment is unsettled.
	history []byte
	// cutAt is the position from which truncation has removed bytes.
	cutAt atomic.Int64
}

func newSegment(e extent) *segment {
	s := &segment{base: e.Base, extent: e}
	s.cutAt.Store(math.MaxInt64)
	return s
}

// A handle is a segment's open files. They close when the segment and every
// reader have let go, so deletion never waits and never disturbs a reader.
type handle struct {
	file vfs.File
	path string
	// A mapping is set before any extent that counts written entries is published.
	offsets, times vfs.Mapping
	references     atomic.Int32
	used           bool // since the last sweep; guarded by Log.viewMu
}

func (h *handle) pin() *handle {
	h.references.Add(1)
	h.used = true
	return h
}

func (h *handle) release() {
	if h == nil || h.references.Add(-1) > 0 {
		return
	}
	// Whatever matters has been synced or deleted, so closing has nothing to report.
	_ = h.file.Close()
	for _, mapping := range [...]vfs.Mapping{h.offsets, h.times} {
		if mapping != nil {
			_ = mapping.Close()
		}
	}
}

func releaseAll(handles []*handle) {
	for _, h := range handles {
		h.release()
	}
}

// openSegment opens a segment's files, with room in the mappings for its
// indexes to grow to indexCapacity.
func (f folder) openSegment(e *extent, mode vfs.Mode, indexCapacity int) (*handle, error) {
	path := f.segmentPath(e.Base, logSuffix)
	file, err := f.fs.Open(path, mode)
	if err != nil {
		return nil, err
	}
	h := &handle{file: file, path: path, used: true}
	h.references.Store(1)
	var offsetsErr, timesErr error
	h.offsets, offsetsErr = f.mapIndex(f.segmentPath(e.Base, indexSuffix), e.offsets, indexCapacity)
	h.times, timesErr = f.mapIndex(f.segmentPath(e.Base, timeIndexSuffix), e.times, indexCapacity)
	if err := errors.Join(offsetsErr, timesErr); err != nil {
		h.release()
		return nil, err
	}
	return h, nil
}

// createSegment makes an empty segment and syncs nothing. The .log file comes
// last, so that a failure leaves no segment behind.
func (f folder) createSegment(base int64) (*segment, error) {
	s := newSegment(emptyExtent(base))
	err := f.createIndexes(&s.extent)
	if err == nil {
		s.handle, err = f.openSegment(&s.extent, vfs.Create, 0)
	}
	return s, err
}

// load opens a sealed segment for a reader, who must then look again: the
// segment may have left the log meanwhile.
func (l *Log) load(s *segment) error {
	l.structureMu.Lock()
	defer l.structureMu.Unlock()
	l.viewMu.Lock()
	e := s.extent
	needed := s.handle == nil && !l.closed.Load() && l.segments[l.find(s.base)] == s
	l.viewMu.Unlock()
	if !needed {
		return nil
	}
	if err := l.store.Err(); errors.Is(err, ErrOffline) {
		return err // A change that failed halfway may have given the name to another file.
	}
	h, err := l.folder.openSegment(&e, vfs.ReadOnly, 0)
	if err != nil {
		return err
	}
	l.viewMu.Lock()
	s.handle = h
	evicted := l.keepOpen(s)
	l.viewMu.Unlock()
	evicted.release()
	return nil
}

// keepOpen lists a segment among those whose files may be closed, and returns
// the handle that had to make room. The caller holds viewMu.
func (l *Log) keepOpen(s *segment) (evicted *handle) {
	if s.handle == nil || slices.Contains(l.idle, s) {
		return nil
	}
	if len(l.idle) == maxOpenSegments {
		evicted = l.detach(l.idle[0])
	}
	l.idle = append(l.idle, s)
	return evicted
}

// detach takes a segment's handle, for the caller to release once it no longer
// holds viewMu: closing a large deleted file is slow.
func (l *Log) detach(s *segment) *handle {
	h := s.handle
	s.handle = nil
	l.idle = slices.DeleteFunc(l.idle, func(other *segment) bool { return other == s })
	return h
}

func (l *Log) detachAll(segments []*segment) []*handle {
	handles := make([]*handle, len(segments))
	for i, s := range segments {
		handles[i] = l.detach(s)
	}
	return handles
}

// closeUnused closes the old segments that nobody has read since its last call.
func (l *Log) closeUnused() {
	var unused []*segment
	l.viewMu.Lock()
	for _, s := range l.idle {
		if !s.handle.used {
			unused = append(unused, s)
		}
		s.handle.used = false
	}
	handles := l.detachAll(unused)
	l.viewMu.Unlock()
	releaseAll(handles)
}
