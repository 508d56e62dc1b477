package cleaner

import (
	"math"

	"github.com/highwater-log/highwater/engine/record"
)

// action is what becomes of a batch.
type action uint8

const (
	copyBatch   action = iota // Byte for byte.
	filterBatch               // Encoded anew, with fewer records or a delete horizon.
	emptyBatch                // Only its header stays.
	dropBatch
)

type verdict struct {
	action  action
	filter  record.Filter // For filterBatch; valid until the next verdict.
	removed int           // Records.
	expired int           // Those of them that were tombstones whose time had come.
}

// judge decides what stays of each batch. It does no I/O.
type judge struct {
	survey         *survey
	now            int64
	horizon        int64 // For batches whose tombstones are first seen now.
	tombstoneFloor int64

	pending                 []keyedRecord // Prefetched, and not yet looked up.
	kept                    bitset        // By index in the batch being judged.
	keepIndexed, keepLatest func(index int, offset int64) bool
}

func newJudge(s *survey, now, deleteRetention, tombstoneFloor int64) *judge {
	j := &judge{survey: s, now: now, horizon: now + deleteRetention, tombstoneFloor: tombstoneFloor}
	j.keepIndexed = func(index int, _ int64) bool { return j.kept.has(int64(index)) }
	j.keepLatest = func(_ int, offset int64) bool { return s.live.has(offset - s.from) }
	return j
}

// verdict judges a batch. A landmark keeps its header even with no record left.
func (j *judge) verdict(b record.Batch, landmark bool) (v verdict, err error) {
	if b.BaseOffset() >= j.survey.to || b.IsControl() {
		return verdict{action: copyBatch}, nil
	}
	if survivors, known := j.survey.survivors(b); known {
		v.removed, v.filter.Keep = int(b.Count())-survivors, j.keepLatest
	} else if v, err = j.weighRecords(b); err != nil {
		return verdict{}, err
	}
	switch gone := v.removed == int(b.Count()); {
	case gone && !landmark:
		v.action = dropBatch
	case v.removed == 0 && !v.filter.SetHorizon:
		v.action = copyBatch
	case gone:
		v.action = emptyBatch
	default:
		v.action = filterBatch
	}
	return v, nil
}

// weighRecords looks each record of b up in the map.
func (j *judge) weighRecords(b record.Batch) (verdict, error) {
	horizon, hasHorizon := b.DeleteHorizon()
	expireBelow := int64(math.MinInt64)
	if hasHorizon && j.now >= horizon {
		expireBelow = j.tombstoneFloor
	}
	s, index, tombstoneStays := j.survey, int64(0), false
	v := verdict{filter: record.Filter{Keep: j.keepIndexed, Horizon: j.horizon}}
	j.kept = j.kept[:0]
	weighPending := func() {
		for _, r := range j.pending {
			switch mapped := r.offset < s.to; {
			case mapped && (r.kind == kindKeyless || s.latest.latest(r.digest) > r.offset):
				v.removed++
			case mapped && r.kind == kindTombstone && r.offset < expireBelow:
				v.removed++
				v.expired++
			default:
				j.kept.add(index)
				tombstoneStays = tombstoneStays || r.kind == kindTombstone
			}
			index++
		}
		j.pending = j.pending[:0]
	}
	err := s.latest.eachRecord(b, func(r keyedRecord) error {
		s.latest.prefetch(r.digest)
		if j.pending = append(j.pending, r); len(j.pending) == lookahead {
			weighPending()
		}
		return nil
	})
	weighPending()
	// A horizon covers the whole batch, so its clock may start only once the older
	// values of all its keys are gone: a reader who saw one must get the full time.
	v.filter.SetHorizon = tombstoneStays && !hasHorizon && b.LastOffset() < s.to
	return v, err
}

// landmarks knows the batches whose headers carry something that a replica
// rebuilt from this log needs, whether or not any of their records is left.
type landmarks struct {
	// producers gives, for each active producer, the offset from which its batches
	// are landmarks: they hold its sequence.
	producers map[int64]int64
	// epoch is that of the previous batch. An epoch's first batch says where it starts.
	epoch int64
}

// newLandmarks takes the last offset of each active producer, and keeps the map.
func newLandmarks(producers map[int64]int64, highWatermark int64) landmarks {
	for id, last := range producers {
		// Truncation may yet remove that batch and make an earlier one the last.
		if last >= highWatermark {
			producers[id] = 0
		}
	}
	return landmarks{producers: producers, epoch: math.MinInt64}
}

// surveyed notes a committed batch, which makes its producer's earlier ones dispensable.
func (l *landmarks) surveyed(b record.Batch) {
	if from, active := l.producers[b.ProducerID()]; active && b.LastOffset() > from {
		l.producers[b.ProducerID()] = b.LastOffset()
	}
}

// rewind prepares for batches that may have been seen already. The first counts
// as the start of an epoch.
func (l *landmarks) rewind() { l.epoch = math.MinInt64 }

// next reports whether b is a landmark. It must see the batches in order.
func (l *landmarks) next(b record.Batch) bool {
	startsEpoch := int64(b.LeaderEpoch()) != l.epoch
	l.epoch = int64(b.LeaderEpoch())
	from, active := l.producers[b.ProducerID()]
	return startsEpoch || active && b.LastOffset() >= from
}
