package engine

import (
	"math"
	"sort"

	"github.com/highwater-log/highwater/engine/record"
)

// TimedOffset is a record that was found by its timestamp.
type TimedOffset struct {
	Offset, Timestamp int64
	LeaderEpoch       int32
}

// OffsetForTime returns the first record whose timestamp is at least the given
// one, committed or not.
func (l *Log) OffsetForTime(timestamp int64) (found TimedOffset, ok bool, err error) {
	for from := int64(0); !ok && err == nil && from >= 0; {
		from, err = l.visit(from, timestamp, func(r *segmentReader, from int64) (err error) {
			found, ok, err = r.firstAtOrAfter(timestamp, from)
			return err
		})
	}
	return found, ok && err == nil, err
}

// MaxTimestamp returns the first record that has the largest timestamp.
func (l *Log) MaxTimestamp() (TimedOffset, bool, error) {
	largest := int64(noTimestamp)
	l.viewMu.Lock()
	for _, s := range l.segments[l.find(l.start.Load()):] {
		largest = max(largest, s.extent.MaxTimestamp)
	}
	l.viewMu.Unlock()
	if largest == noTimestamp {
		return TimedOffset{}, false, nil
	}
	best, ok, err := l.OffsetForTime(largest)
	if ok || err != nil {
		return best, ok, err
	}
	// The record lies below the log start, so search the timestamps that remain.
	for low, high := int64(0), largest-1; low <= high; {
		middle := low + (high-low)/2
		found, exists, err := l.OffsetForTime(middle)
		switch {
		case err != nil:
			return TimedOffset{}, false, err
		case exists:
			best, ok, low = found, true, min(found.Timestamp, high)+1
		default:
			high = middle - 1
		}
	}
	return best, ok, nil
}

// visit searches the first segment that reaches both an offset and a timestamp.
// It returns the offset after that segment, or -1 if there is none.
func (l *Log) visit(from, timestamp int64, search func(r *segmentReader, from int64) error) (next int64, err error) {
	for {
		var r segmentReader
		l.viewMu.Lock()
		from = max(from, l.start.Load())
		for _, s := range l.segments[l.find(from):] {
			if e := &s.extent; e.Size > 0 && e.Next > from && e.MaxTimestamp >= timestamp {
				r = l.reader(s)
				break
			}
		}
		l.viewMu.Unlock()
		switch {
		case l.closed.Load():
			r.handle.release()
			return -1, ErrClosed
		case r.segment == nil:
			return -1, nil
		case r.handle == nil:
			if err := l.load(r.segment); err != nil {
				return -1, err
			}
			continue
		}
		err := search(&r, from)
		r.handle.release()
		if err == nil || l.truncations.Load() == r.truncations {
			return r.extent.Next, err
		}
	}
}

func (r *segmentReader) firstAtOrAfter(timestamp, from int64) (TimedOffset, bool, error) {
	s := r.scanner()
	defer s.close()
	r.approach(&s, max(r.tooEarlyThrough(&s, timestamp), from))
	for s.more() {
		b, err := s.header()
		if err != nil {
			return TimedOffset{}, false, err
		}
		if b.MaxTimestamp() >= timestamp && b.LastOffset() >= from {
			if b, err = s.verified(); err != nil {
				return TimedOffset{}, false, err
			}
			found, ok, err := firstInBatch(b, timestamp, from)
			if err != nil {
				return found, false, s.damage(err)
			}
			if ok {
				return found, true, nil
			}
		}
		s.skip(b)
	}
	return TimedOffset{}, false, nil
}

// tooEarlyThrough returns an offset such that every indexed batch up to it comes
// before the first record at or after a timestamp, or -1.
//
// Each offset entry brings a time entry if the largest timestamp has grown. So
// up to the last offset entry before the first time entry that reaches the
// target, every timestamp is below it.
func (r *segmentReader) tooEarlyThrough(s *scanner, timestamp int64) int64 {
	times := r.timeEntries()
	n := times.count()
	reaches := sort.Search(n, func(i int) bool {
		at, _ := times.timeEntry(i)
		return at >= timestamp
	})
	for i := max(reaches-1, 0); i < min(reaches+1, n); i++ {
		at, offset := times.timeEntry(i)
		if b, _ := r.seek(s, offset); b == nil || b.LastOffset() != offset || b.MaxTimestamp() != at {
			return -1
		}
	}
	switch reaches {
	case 0:
		return -1
	case n:
		return math.MaxInt64
	}
	_, offset := times.timeEntry(reaches)
	return offset - 1
}

func firstInBatch(b record.Batch, timestamp, from int64) (TimedOffset, bool, error) {
	for r, err := range b.Records(maxDecodedBytes) {
		if err != nil {
			return TimedOffset{}, false, err
		}
		if r.Timestamp >= timestamp && r.Offset >= from {
			return TimedOffset{r.Offset, r.Timestamp, b.LeaderEpoch()}, true, nil
		}
	}
	return TimedOffset{}, false, nil
}
