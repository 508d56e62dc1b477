package cleaner

import (
	"fmt"
	"math"

	"github.com/highwater-log/highwater/engine/record"
)

const (
	// lookahead is how many keys are hashed and prefetched before the first is used.
	lookahead = 32
	// maxTracked bounds each of a survey's bitsets to 4 MiB.
	maxTracked = 32 << 20
)

type recordKind uint8

const (
	kindValue recordKind = iota
	kindTombstone
	kindKeyless // Written before the topic was compacted.
)

// keyedRecord is all that compaction needs to know of a record.
type keyedRecord struct {
	digest digest
	offset int64
	kind   recordKind
}

// survey is what a pass learns by reading the dirty records in [from, to): the
// latest offset of every key among them.
type survey struct {
	latest   *offsetMap
	from, to int64 // to comes down to the first record that does not fit.
	pending  []keyedRecord

	// The first offsets are also tracked by position, less from, so that their
	// batches can be judged without being decoded and hashed a second time.
	tracked          int64
	live, tombstones bitset
}

func newSurvey(c MapConfig, from, to int64) (*survey, error) {
	latest, err := newOffsetMap(c, from, to)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrOffsetMap, err)
	}
	return &survey{
		latest: latest, from: from, to: to,
		pending: make([]keyedRecord, 0, lookahead),
		tracked: min(c.Bytes/4, maxTracked), // Together a sixteenth of the map's size at most.
	}, nil
}

// add takes the next batch of the dirty range. The last one must be followed by flush.
func (s *survey) add(b record.Batch) error {
	if b.LastOffset() < s.from || b.IsControl() { // A marker's key supersedes nothing.
		return nil
	}
	return s.gather(b, s.flush)
}

// gather appends b's records to pending and calls drain whenever that is full.
// It applies no limit on decoded size: a batch in the log has been accepted,
// whatever the limit is now.
func (s *survey) gather(b record.Batch, drain func()) error {
	next, last := b.BaseOffset(), b.LastOffset()
	for r, err := range b.Records(math.MaxInt) {
		if err != nil {
			return err
		}
		if r.Offset < next || r.Offset > last {
			return fmt.Errorf("%w: a record has offset %d, outside %d to %d", record.ErrCorrupt, r.Offset, next, last)
		}
		next = r.Offset + 1
		kind := kindValue
		if r.Key == nil {
			kind = kindKeyless
		} else if r.Value == nil {
			kind = kindTombstone
		}
		d := s.latest.digest(r.Key)
		s.latest.prefetch(d)
		if s.pending = append(s.pending, keyedRecord{d, r.Offset, kind}); len(s.pending) == lookahead {
			drain()
		}
	}
	return nil
}

func (s *survey) flush() {
	var buffer [lookahead]int64
	superseded := buffer[:0]
	for i := range s.pending {
		if r := &s.pending[i]; r.offset >= s.from && r.offset < s.to && r.kind != kindKeyless {
			superseded = append(superseded, s.put(r))
		}
	}
	// In a loop of their own, these cache misses overlap.
	for _, offset := range superseded {
		s.live.remove(offset - s.from)
	}
	s.pending = s.pending[:0]
}

// put returns the offset that r supersedes, or -1.
func (s *survey) put(r *keyedRecord) int64 {
	replaced, ok := s.latest.put(r.digest, r.offset)
	if !ok {
		s.to = r.offset
		return -1
	}
	if at := r.offset - s.from; at < s.tracked {
		s.live.add(at)
		if r.kind == kindTombstone {
			s.tombstones.add(at)
		}
	}
	return replaced
}

// survivors counts the records of b that are the latest of their key, if that is
// known by position and none of b's records is a tombstone.
func (s *survey) survivors(b record.Batch) (n int, known bool) {
	from, to := b.BaseOffset()-s.from, b.LastOffset()+1-s.from
	if from < 0 || to > min(s.tracked, s.to-s.from) || s.tombstones.count(from, to) > 0 {
		return 0, false
	}
	return s.live.count(from, to), true
}
