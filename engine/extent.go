package engine

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/highwater-log/highwater/engine/record"
)

const (
	offsetEntrySize = 8
	timeEntrySize   = 12
	noTimestamp     = -1
	// maxOffsetSpan is how far an index entry reaches beyond its segment's base.
	maxOffsetSpan = math.MaxInt32
	// maxSegmentBytes is the last position that an index entry can hold.
	maxSegmentBytes = math.MaxInt32
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A tally sums up a segment's batches. It is stored, field by field, in the
// segment's summary.
type tally struct {
	Base, Next int64 // Base <= every offset < Next
	Size       int64

	FirstTimestamp     int64 // the largest of the first batch
	MaxTimestamp       int64
	MaxTimestampOffset int64 // the last offset of the first batch that carries MaxTimestamp

	IndexedTimestamp int64 // of the last time index entry
	UnindexedBytes   int64 // since the last offset index entry

	// By the clock: they stand in for timestamps when records have none.
	FirstAppend, LastAppend int64
}

// An extent is a segment's batches and index entries up to some point. A copy
// stays valid while the original grows, so readers search it without a lock.
type extent struct {
	tally
	offsets, times index
}

// An index is a prefix in its file and a tail that waits for one bulk write.
type index struct {
	written indexSum
	tail    []byte
}

// An indexSum identifies the contents of an index, whose format has no checksum.
type indexSum struct{ Length, CRC uint32 }

func (x index) length() int { return int(x.written.Length) + len(x.tail) }

func (x index) sum() indexSum {
	return indexSum{uint32(x.length()), crc32.Update(x.written.CRC, castagnoli, x.tail)}
}

func emptyExtent(base int64) extent {
	return extent{tally: tally{
		Base: base, Next: base,
		FirstTimestamp: noTimestamp, MaxTimestamp: noTimestamp, IndexedTimestamp: noTimestamp,
	}}
}

// add takes in the next batch, of which it needs only the header, and makes the
// index entries that Kafka would.
func (e *extent) add(b record.Batch, indexInterval int, now int64) {
	last, size := b.LastOffset(), int64(b.Size())
	if e.Size == 0 {
		e.FirstTimestamp, e.FirstAppend = b.MaxTimestamp(), now
	}
	// A header that compaction has emptied keeps a timestamp that no record has.
	if b.MaxTimestamp() > e.MaxTimestamp && b.Count() > 0 {
		e.MaxTimestamp, e.MaxTimestampOffset = b.MaxTimestamp(), last
	}
	if e.UnindexedBytes > int64(max(indexInterval, 0)) {
		e.offsets.tail = binary.BigEndian.AppendUint32(e.offsets.tail, uint32(last-e.Base))
		e.offsets.tail = binary.BigEndian.AppendUint32(e.offsets.tail, uint32(e.Size))
		e.indexTime()
		e.UnindexedBytes = 0
	}
	e.UnindexedBytes += size
	e.Size += size
	e.Next, e.LastAppend = last+1, now
}

// indexTime makes a time index entry if the largest timestamp has grown.
func (e *extent) indexTime() {
	if e.MaxTimestamp > e.IndexedTimestamp {
		e.times.tail = binary.BigEndian.AppendUint64(e.times.tail, uint64(e.MaxTimestamp))
		e.times.tail = binary.BigEndian.AppendUint32(e.times.tail, uint32(e.MaxTimestampOffset-e.Base))
		e.IndexedTimestamp = e.MaxTimestamp
	}
}

// follows reports whether a batch's offsets may come next in this segment.
func (t *tally) follows(b record.Batch) bool {
	return rises(b, t.Next) && b.LastOffset()-t.Base <= maxOffsetSpan
}

// rises reports whether a batch's offsets run upwards from next or above.
func rises(b record.Batch, next int64) bool {
	return next <= b.BaseOffset() && b.BaseOffset() <= b.LastOffset() && b.LastOffset() < math.MaxInt64
}

// rollLimits are the points at which a segment takes no more.
type rollLimits struct {
	bytes, ageMillis int64
	indexBytes       int
}

// mustRoll reports whether a stamped batch belongs in a new segment.
func (e *extent) mustRoll(b record.Batch, limits rollLimits, now int64) bool {
	if b.LastOffset()-e.Base > maxOffsetSpan {
		return true
	}
	if e.Size == 0 {
		return false
	}
	age := now - e.FirstAppend
	if e.FirstTimestamp >= 0 {
		age = max(b.MaxTimestamp(), 0) - e.FirstTimestamp
	}
	return e.Size+int64(b.Size()) > limits.bytes ||
		age > limits.ageMillis ||
		e.offsets.length()+offsetEntrySize > limits.indexBytes ||
		e.times.length()+2*timeEntrySize > limits.indexBytes // One slot is kept for the closing entry.
}

// newest is the time by which retention judges the segment.
func (t *tally) newest() int64 {
	if t.MaxTimestamp >= 0 {
		return t.MaxTimestamp
	}
	return t.LastAppend
}

// oldest is the time at which the segment began.
func (t *tally) oldest() int64 {
	if t.FirstTimestamp >= 0 {
		return t.FirstTimestamp
	}
	return t.FirstAppend
}
