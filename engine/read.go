package engine

import (
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// Read returns the batches from the one that holds offset, or the next after a
// gap, that end at or below limit and lie in one segment. The span is at most
// maxBytes long, and only that can make it end inside a batch. If the first
// batch alone is larger, the span is that batch with atLeastOne and empty without.
//
// Reading never blocks the writer. The caller must release the span.
func (l *Log) Read(offset, limit int64, maxBytes int, atLeastOne bool) (Span, error) {
	for {
		span, r, err := l.readRecent(offset, limit, maxBytes, atLeastOne)
		switch {
		case r.segment == nil:
			return span, err
		case r.handle == nil:
			if err := l.load(r.segment); err != nil {
				return Span{}, err
			}
			continue
		}
		span, err = r.read(offset, limit, int64(maxBytes), atLeastOne)
		overtaken := l.truncations.Load() != r.truncations
		if overtaken || span.Len() == 0 {
			r.handle.release()
		}
		if !overtaken {
			return span, err
		}
	}
}

// readRecent answers a read from memory, or else returns the segment to search.
func (l *Log) readRecent(offset, limit int64, maxBytes int, atLeastOne bool) (Span, segmentReader, error) {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	end := l.end.Load()
	switch {
	case l.closed.Load():
		return Span{}, segmentReader{}, ErrClosed
	case offset < l.start.Load() || offset > end:
		return Span{}, segmentReader{}, ErrOffsetOutOfRange
	case offset >= min(limit, end):
		return Span{}, segmentReader{}, nil
	case offset < l.recent.from:
		for _, s := range l.segments[l.find(offset):] {
			if s.extent.Size > 0 && s.extent.Next > offset {
				return Span{}, l.reader(s), nil
			}
		}
		return Span{}, segmentReader{}, nil
	}
	places := l.recent.between(offset, limit)
	n := fit(places, maxBytes, atLeastOne)
	span := Span{short: n < len(places)}
	if n > 0 {
		span.segment, span.handle = l.active(), l.active().handle.pin()
		span.position = int64(places[0].position)
		span.length = int(places[n-1].end() - span.position)
		span.recent = l.recent.fresh(places[0], l.now())
	}
	return span, segmentReader{}, nil
}

// A segmentReader searches a segment as it stood at one moment, with no lock.
type segmentReader struct {
	segment     *segment
	handle      *handle // pinned; nil if the segment must be loaded first
	extent      extent
	logEnd      int64
	truncations int64
}

// reader needs viewMu.
func (l *Log) reader(s *segment) segmentReader {
	r := segmentReader{segment: s, extent: s.extent, logEnd: l.end.Load(), truncations: l.truncations.Load()}
	if s.handle != nil {
		r.handle = s.handle.pin()
	}
	return r
}

func (r *segmentReader) scanner() scanner {
	return newScanner(r.handle.file, r.handle.path, r.extent.Size, lookupChunk)
}

func (r *segmentReader) offsetEntries() entries {
	return r.entries(r.extent.offsets, &r.handle.offsets, offsetEntrySize)
}

func (r *segmentReader) timeEntries() entries {
	return r.entries(r.extent.times, &r.handle.times, timeEntrySize)
}

// entries has none for an index whose file has gone missing.
func (r *segmentReader) entries(x index, mapping *vfs.Mapping, size int) entries {
	e := entries{base: r.extent.Base, size: size}
	if x.written.Length > 0 {
		if *mapping == nil {
			return e
		}
		e.mapped = (*mapping).Bytes(int(x.written.Length))
	}
	e.tail = x.tail
	return e
}

// approach moves the scanner to the last indexed batch that ends at or below an
// offset. An entry counts only if the batch it points at agrees with it, so a
// wrong one costs a scan from the start and never yields wrong records.
func (r *segmentReader) approach(s *scanner, offset int64) {
	last, position, ok := r.offsetEntries().floor(func(last, _ int64) bool { return last <= offset })
	if ok && last <= offset {
		s.position = position
		if b, err := s.header(); err == nil && b.LastOffset() == last {
			return
		}
	}
	s.position = 0
}

// seek moves the scanner to the first batch that ends at or above an offset and
// returns its header, or nil at the end of the segment.
func (r *segmentReader) seek(s *scanner, offset int64) (record.Batch, error) {
	if offset >= r.extent.Next {
		s.position = s.end
	} else {
		r.approach(s, offset)
	}
	for s.more() {
		b, err := s.header()
		if err != nil || b.LastOffset() >= offset {
			return b, err
		}
		s.skip(b)
	}
	return nil, nil
}

// span hands the reader's pin on to a range of the file.
func (r *segmentReader) span(from, to int64, short bool) Span {
	return Span{segment: r.segment, handle: r.handle, position: from, length: int(to - from), short: short}
}

// read answers [Log.Read] from the segment's index and headers.
func (r *segmentReader) read(offset, limit, maxBytes int64, atLeastOne bool) (Span, error) {
	s := r.scanner()
	defer s.close()
	first, err := r.seek(&s, offset)
	if first == nil || first.LastOffset() >= limit {
		return Span{}, err
	}
	from, firstSize := s.position, int64(first.Size())
	if firstSize > maxBytes && !atLeastOne {
		return Span{short: true}, nil
	}
	if _, err := r.seek(&s, limit); err != nil {
		return Span{}, err
	}
	to := from + min(max(maxBytes, firstSize), s.position-from)
	if to == s.position {
		return r.span(from, to, r.extent.Next < min(limit, r.logEnd)), nil
	}
	// A partial batch would be sent twice, so stop at an indexed one if that is near.
	_, boundary, _ := r.offsetEntries().floor(func(_, position int64) bool { return position <= to })
	if from+max(firstSize, maxBytes/2) <= boundary && boundary <= to {
		to = boundary
	}
	return r.span(from, to, true), nil
}
