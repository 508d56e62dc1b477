package engine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// A survey works out, without changing anything, which part of a folder is a
// sound log. It trusts summaries, and scans the segments that have none.
type survey struct {
	folder folder
	// clean says that the last process closed its logs. Otherwise the active
	// segment is scanned whatever its summary says.
	clean bool
	// foreign says that another program may have written the folder, so that a
	// gap between segments proves nothing.
	foreign       bool
	indexInterval int
	now           int64

	found []finding
	sound int // how many of them belong to the log
	// broken says where the log ends early, if it does. The last sound segment
	// then holds the bytes up to that point.
	broken *DamageError
	torn   bool // broken only by an unfinished last write

	// The history so far is encoded until a scan needs it.
	encoded []byte
	history *history
}

// A finding is what is known of one segment.
type finding struct {
	base    int64
	file    vfs.Info
	summary *summary // nil if missing or damaged
	vouched bool     // a later summary proves that the segment was synced

	extent  extent
	scanned bool   // so its index entries are in memory
	end     int64  // the next segment's base, or stillActive
	history []byte // for a new summary, if it needs one
}

// run surveys the segments with these bases, which must begin at or below start.
func (s *survey) run(bases []int64, start int64, prologue []byte) error {
	s.encoded, s.found = prologue, make([]finding, len(bases))
	vouched := s.foreign
	for i, base := range slices.Backward(bases) {
		info, err := s.folder.fs.Stat(s.folder.segmentPath(base, logSuffix))
		if err != nil {
			return err
		}
		summary, err := s.folder.usableSummary(base)
		if err != nil {
			return err
		}
		s.found[i] = finding{base: base, file: info, summary: summary, vouched: vouched, end: stillActive}
		vouched = vouched || summary != nil
	}
	if len(bases) > 0 && bases[0] > start && !vouched {
		s.broken = s.missing(0, start)
	}
	for s.broken == nil && s.sound < len(bases) {
		if err := s.examine(s.sound); err != nil {
			return err
		}
		s.sound++
	}
	return s.decodeHistory()
}

func (s *survey) missing(next int, from int64) *DamageError {
	base := s.found[next].base
	return &DamageError{
		File:  s.folder.segmentPath(base, logSuffix),
		Cause: fmt.Errorf("the segment starts at offset %d, but the log before it ends at %d", base, from),
	}
}

func (s *survey) decodeHistory() error {
	if s.history != nil {
		return nil
	}
	h, err := decodeHistory(s.encoded)
	s.history = &h
	return err
}

func (s *survey) examine(i int) error {
	f, nextBase := &s.found[i], int64(math.MaxInt64)
	last := i == len(s.found)-1
	if !last {
		nextBase = s.found[i+1].base
	}
	trusted, err := s.trusts(f, last)
	if err != nil {
		return err
	}
	var stop *DamageError
	if trusted {
		f.extent = f.summary.extent()
	} else if stop, err = s.scan(f, nextBase); err != nil {
		return err
	}

	switch whole := f.summary != nil && f.extent.Size == f.summary.Tally.Size; {
	case whole && f.summary.sealed():
		s.adopt(f)
		if !last && f.end != nextBase {
			s.broken = s.missing(i+1, f.end)
		}
	case whole && last && stop == nil:
		s.adopt(f)
	case f.summary != nil && f.extent.Size < f.summary.Tally.Size && stop == nil:
		s.broken = &DamageError{File: s.folder.segmentPath(f.base, logSuffix), Position: f.extent.Size,
			Cause: fmt.Errorf("the file had %d bytes when it was synced", f.summary.Tally.Size)}
	case !last && (f.extent.Next == nextBase || stop == nil && f.vouched):
		// Any bytes left over were truncated, by the segment that follows.
		f.end, f.history = nextBase, s.history.encode()
	case stop != nil:
		s.broken = stop
		s.torn, err = s.isTorn(f, last)
	case !last:
		s.broken = s.missing(i+1, f.extent.Next)
	}
	return err
}

// trusts reports whether a segment's files are just as its summary describes them.
func (s *survey) trusts(f *finding, last bool) (bool, error) {
	if f.summary == nil || f.summary.Tally.Size != f.file.Size || f.summary.Modified != f.file.Modified {
		return false, nil
	}
	if !f.summary.sealed() && (!last || !s.clean) {
		return false, nil
	}
	e := f.summary.extent()
	return s.folder.indexesMatch(&e)
}

// adopt takes from a summary what a scan cannot know: the clock's times, a gap at
// the end, and producers whose batches were compacted away.
func (s *survey) adopt(f *finding) {
	f.extent.FirstAppend, f.extent.LastAppend = f.summary.Tally.FirstAppend, f.summary.Tally.LastAppend
	f.end, s.encoded, s.history = f.summary.End, f.summary.history, nil
	if f.scanned && f.summary.sealed() {
		f.history = f.summary.history
	}
}

// scan verifies a segment's batches below an offset, and says why it stopped early.
func (s *survey) scan(f *finding, limit int64) (stop *DamageError, err error) {
	f.extent, f.scanned = emptyExtent(f.base), true
	if err := s.decodeHistory(); err != nil || f.file.Size == 0 {
		return nil, err
	}
	path := s.folder.segmentPath(f.base, logSuffix)
	err = s.folder.withFile(path, vfs.ReadOnly, func(file vfs.File) error {
		batches := newScanner(file, path, min(f.file.Size, maxSegmentBytes), scanChunk)
		defer batches.close()
		for batches.more() {
			b, err := batches.verified()
			if err != nil {
				return err
			}
			if !f.extent.follows(b) || b.LastOffset() >= limit {
				return batches.damage(fmt.Errorf("offsets %d to %d do not belong after %d",
					b.BaseOffset(), b.LastOffset(), f.extent.Next-1))
			}
			f.extent.add(b, s.indexInterval, s.now)
			s.history.observe(b, s.now)
			batches.skip(b)
		}
		return nil
	})
	if stop, ok := errors.AsType[*DamageError](err); ok {
		return stop, nil
	}
	return nil, err
}

// isTorn tells an unfinished last write from a damaged length, which also makes
// a batch run past the end of the file but has the next offset somewhere after it.
func (s *survey) isTorn(f *finding, last bool) (torn bool, err error) {
	const longestWrite = 128 << 20
	length := f.file.Size - f.extent.Size
	wasSynced := f.summary != nil && f.extent.Size < f.summary.Tally.Size
	if !last || wasSynced || !errors.Is(s.broken, record.ErrPartial) || length > longestWrite {
		return false, nil
	}
	if length < record.HeaderSize {
		return true, nil
	}
	tail := make([]byte, length)
	err = s.folder.withFile(s.broken.File, vfs.ReadOnly, func(file vfs.File) error {
		_, err := file.ReadAt(tail, f.extent.Size)
		return err
	})
	next := binary.BigEndian.AppendUint64(nil, uint64(record.Batch(tail).LastOffset()+1))
	return !bytes.Contains(tail[record.HeaderSize:], next), err
}

// lostBytes counts what lies beyond the sound log.
func (s *survey) lostBytes() (lost int64) {
	for i, f := range s.found {
		if i >= s.sound-1 {
			lost += f.file.Size - f.extent.Size
		}
	}
	return lost
}

// end returns the offset after the sound log.
func (s *survey) end(start int64) int64 {
	if s.sound == 0 {
		return start
	}
	last := &s.found[s.sound-1]
	return max(last.extent.Next, last.end)
}
