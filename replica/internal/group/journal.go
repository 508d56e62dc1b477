package group

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine/record"
)

// maxPendingBytes bounds the memory of a shard's uncommitted writes.
const maxPendingBytes = 16 << 20

// entry is a record for the log. A nil value is a tombstone.
type entry struct {
	key, value []byte
	change     *offsetChange // Nil for a group's own record.
}

// maxSize allows for the record's attributes and six numbers of varying length.
func (e entry) maxSize() int { return len(e.key) + len(e.value) + 1 + 6*binary.MaxVarintLen32 }

type offsetChange struct {
	group     string
	partition Partition
	to        *storedOffset // Nil removes the offset.
}

// journal is the writes that are in the log but not yet committed.
type journal struct {
	pending []pendingWrite // In the log's order.
	// overdue counts those at the front whose clients were told of a timeout. They stay, because
	// they still take effect if they are committed, as they would for the next coordinator.
	overdue int
	bytes   int
	end     int64 // Of the last write.
}

type pendingWrite struct {
	end      int64
	bytes    int
	changes  []offsetChange
	deadline time.Time
	done     func(err error, now time.Time)
}

func (j *journal) deadline() time.Time {
	if j.overdue == len(j.pending) {
		return time.Time{}
	}
	return j.pending[j.overdue].deadline
}

// write appends one batch and reports whether it is in the log. It calls done when the batch is
// committed, or with the reason why it is not. Without entries it waits for the earlier writes.
func (s *Shard) write(entries []entry, now time.Time, done func(error, time.Time)) bool {
	if len(entries) == 0 && len(s.journal.pending) == 0 {
		done(nil, now)
		return true
	}
	err := s.append(entries, now, done)
	if err != nil {
		done(err, now)
	}
	return err == nil
}

// append is write, except that it returns a refusal instead of passing it to done.
func (s *Shard) append(entries []entry, now time.Time, done func(error, time.Time)) (err error) {
	if s.journal.bytes >= maxPendingBytes {
		return kerr.CoordinatorNotAvailable
	}
	w := pendingWrite{end: s.journal.end, bytes: offsetOverhead, deadline: now.Add(s.cfg.CommitTimeout), done: done}
	if len(entries) > 0 {
		if w.end, err = s.appendBatch(entries, now); err != nil {
			return err
		}
	}
	for _, e := range entries {
		if e.change != nil {
			s.charge(s.written.apply(*e.change))
			w.changes = append(w.changes, *e.change)
			w.bytes += offsetOverhead + len(e.value)
		}
	}
	s.journal.pending = append(s.journal.pending, w)
	s.journal.bytes += w.bytes
	s.journal.end = w.end
	return nil
}

func (s *Shard) appendBatch(entries []entry, now time.Time) (end int64, err error) {
	var builder record.Builder
	for _, e := range entries {
		builder.Add(now.UnixMilli(), e.key, e.value)
	}
	batch := builder.Build(nil)
	if err := s.checkBatchSize(len(batch) - record.HeaderSize); err != nil {
		return 0, err
	}
	return s.host.Append(batch)
}

func (s *Shard) checkBatchSize(recordBytes int) error {
	if most := s.host.MaxBatchBytes(); record.HeaderSize+recordBytes > most {
		return overLimit(kerr.MessageTooLarge, "the offsets topic's max.message.bytes allows %d bytes", most)
	}
	return nil
}

// finishWrites updates the journal before each call of done, which may write again.
func (s *Shard) finishWrites(highWatermark int64, now time.Time) {
	j := &s.journal
	for len(j.pending) > 0 && j.pending[0].end <= highWatermark {
		w := j.pending[0]
		j.pending[0] = pendingWrite{}
		j.pending, j.bytes = j.pending[1:], j.bytes-w.bytes
		for _, change := range w.changes {
			s.visible.apply(change)
		}
		if j.overdue > 0 {
			j.overdue--
		} else {
			w.done(nil, now)
		}
	}
	for reached(j.deadline(), now) {
		j.overdue++
		j.pending[j.overdue-1].done(kerr.CoordinatorNotAvailable, now)
	}
}
