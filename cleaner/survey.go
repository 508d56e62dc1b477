package cleaner

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/highwater-log/highwater/engine/record"
)

const (
	// lookahead is how many keys are prefetched before the first is used.
	lookahead = 32
	// Hashed records go to the map in up to relayedChunks chunks of chunkRecords: 1 MiB.
	chunkRecords  = 2048
	relayedChunks = 16
	// maxTracked bounds each of a survey's bitsets to 4 MiB.
	maxTracked = 32 << 20
)

var errMapFull = errors.New("the offset map is full")

// survey is what a pass learns by reading the dirty records in [from, to): the
// latest offset of every key among them.
type survey struct {
	latest   *offsetMap
	from, to int64 // to comes down to the first record that does not fit.

	// The first offsets are also tracked by position, less from, so that their
	// batches can be judged without being decoded and hashed a second time.
	tracked          int64
	live, tombstones bitset
}

func newSurvey(c MapConfig, from, to int64) (*survey, error) {
	latest, err := newOffsetMap(c, from, to)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errOffsetMap, err)
	}
	return &survey{
		latest: latest, from: from, to: to,
		tracked: min(c.Bytes/4, maxTracked), // Together a sixteenth of the map's size at most.
	}, nil
}

// survey reads the dirty segments until they end or the map is full. One stage
// reads, checks and hashes; the other has s to itself, and fills the map.
func (p *pass) survey(s *survey, plan plan) error {
	hashed := &relay[keyedRecord]{consume: s.add}
	from, h := s.from, s.latest.hasher
	if p.options.Overlap {
		hashed.overlap(relayedChunks-1, chunkRecords)
	}
	err := p.hashDirty(plan, from, h, hashed)
	if err = cmp.Or(hashed.close(), err); errors.Is(err, errMapFull) {
		return nil
	}
	return err
}

func (p *pass) hashDirty(plan plan, from int64, h hasher, out *relay[keyedRecord]) error {
	collect := func(r keyedRecord) error {
		if r.offset < from || r.kind == kindKeyless {
			return nil
		}
		if out.buffer = append(out.buffer, r); len(out.buffer) < chunkRecords {
			return nil
		}
		return out.send()
	}
	for _, segment := range plan.segments {
		if !plan.isDirty(segment) {
			continue
		}
		err := p.scan(segment, max(from, segment.Base), func(b record.Batch, _ bool) error {
			p.landmarks.surveyed(b)
			if b.IsControl() { // A marker's key supersedes nothing.
				return nil
			}
			return h.eachRecord(b, collect)
		})
		if err != nil && !p.lostToRetention(segment, err) {
			return err
		}
	}
	return out.send()
}

// add takes the next records of the dirty range, until one does not fit.
func (s *survey) add(records []keyedRecord) error {
	for i := range min(lookahead, len(records)) {
		s.latest.prefetch(records[i].digest)
	}
	for i := range records {
		if ahead := i + lookahead; ahead < len(records) {
			s.latest.prefetch(records[ahead].digest)
		}
		if !s.put(&records[i]) {
			s.to = records[i].offset
			return errMapFull
		}
	}
	return nil
}

func (s *survey) put(r *keyedRecord) bool {
	replaced, ok := s.latest.put(r.digest, r.offset)
	if !ok {
		return false
	}
	s.live.remove(replaced - s.from)
	if at := r.offset - s.from; at < s.tracked {
		s.live.add(at)
		if r.kind == kindTombstone {
			s.tombstones.add(at)
		}
	}
	return true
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
