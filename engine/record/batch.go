// Package record reads, checks and writes Kafka's record batch, version 2.
//
// A [Batch] is the bytes themselves, the same on the wire and on disk, and is
// read in place. [Validate] checks what a producer sent, [Batch.Records] walks
// the records under any codec, and a [Builder] makes new batches. None of them
// allocates per record.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// HeaderSize is the length of a batch without its records.
const HeaderSize = 61

// Where each header field starts.
const (
	atBaseOffset      = 0
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atCount           = 57
)

// The bits of the attributes field.
const (
	codecMask        = 0b111
	logAppendTimeBit = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
	deleteHorizonBit = 1 << 6
)

const (
	magic       = 2
	noTimestamp = -1
)

// Every error of this package wraps one of these, and adds the cause.
var (
	ErrPartial   = errors.New("partial batch")
	ErrCorrupt   = errors.New("corrupt batch")
	ErrInvalid   = errors.New("invalid batch")
	ErrTooLarge  = errors.New("batch too large")
	ErrTimestamp = errors.New("invalid timestamp")
	ErrCodec     = errors.New("unsupported compression")
	ErrOldFormat = errors.New("message formats before v2 are unsupported")
)

var (
	bigEndian  = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Batch is one encoded record batch. The methods that read a header field need
// only the first [HeaderSize] bytes.
type Batch []byte

// Next splits the first batch off buf, checking its length and nothing else. If
// buf ends inside the batch, the error is [ErrPartial]. On an error rest is buf.
func Next(buf []byte) (b Batch, rest []byte, err error) {
	if len(buf) < atLeaderEpoch {
		return nil, buf, ErrPartial
	}
	size := Batch(buf).Size()
	if size < HeaderSize {
		return nil, buf, fmt.Errorf("%w: its size, %d bytes, is less than a header", ErrCorrupt, size)
	}
	if size > len(buf) {
		return nil, buf, ErrPartial
	}
	return Batch(buf[:size:size]), buf[size:], nil
}

// BaseOffset is the first offset that the batch covers. After compaction its
// first record may lie higher.
func (b Batch) BaseOffset() int64 { return b.int64At(atBaseOffset) }

// LastOffset is the last offset that the batch covers. Compaction never changes it.
func (b Batch) LastOffset() int64 { return b.BaseOffset() + int64(b.lastOffsetDelta()) }

// Size is the length of the whole batch according to its header.
func (b Batch) Size() int { return int(b.int32At(atLength)) + atLeaderEpoch }

// LeaderEpoch is the epoch of the leader that appended the batch.
func (b Batch) LeaderEpoch() int32 { return b.int32At(atLeaderEpoch) }

// Magic is the format version.
func (b Batch) Magic() int8 { return int8(b[atMagic]) }

// CRC is the stored checksum.
func (b Batch) CRC() uint32 { return bigEndian.Uint32(b[atCRC:]) }

// Codec is how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.attributes() & codecMask) }

// BaseTimestamp is what the records' timestamps are relative to: the first
// record's, or the delete horizon.
func (b Batch) BaseTimestamp() int64 { return b.int64At(atBaseTimestamp) }

// MaxTimestamp is the largest timestamp of a record.
func (b Batch) MaxTimestamp() int64 { return b.int64At(atMaxTimestamp) }

// ProducerID is -1 unless the producer is idempotent.
func (b Batch) ProducerID() int64 { return b.int64At(atProducerID) }

// ProducerEpoch is -1 unless the producer is idempotent.
func (b Batch) ProducerEpoch() int16 { return int16(bigEndian.Uint16(b[atProducerEpoch:])) }

// BaseSequence is the sequence number at the base offset, or -1.
func (b Batch) BaseSequence() int32 { return b.int32At(atBaseSequence) }

// LastSequence is the sequence number at the last offset, or -1. Sequences wrap
// from the largest int32 to 0.
func (b Batch) LastSequence() int32 {
	base := b.BaseSequence()
	if base < 0 {
		return -1
	}
	return (base + b.lastOffsetDelta()) & math.MaxInt32
}

// Count is the number of records, which compaction may bring down to 0.
func (b Batch) Count() int32 { return b.int32At(atCount) }

// IsControl reports whether the batch holds markers, not producers' records.
func (b Batch) IsControl() bool { return b.attributes()&controlBit != 0 }

// IsTransactional reports whether the batch is part of a transaction.
func (b Batch) IsTransactional() bool { return b.attributes()&transactionalBit != 0 }

// IsLogAppendTime reports whether every record takes MaxTimestamp, set by the
// broker, as its timestamp.
func (b Batch) IsLogAppendTime() bool { return b.attributes()&logAppendTimeBit != 0 }

// DeleteHorizon is the time from which compaction may drop the batch's
// tombstones, if one is set.
func (b Batch) DeleteHorizon() (int64, bool) {
	if b.attributes()&deleteHorizonBit == 0 {
		return 0, false
	}
	return b.BaseTimestamp(), true
}

// Stamp sets the two fields that the leader assigns. The checksum covers neither.
func (b Batch) Stamp(baseOffset int64, leaderEpoch int32) {
	b.setInt64(atBaseOffset, baseOffset)
	b.setInt32(atLeaderEpoch, leaderEpoch)
}

// Verify checks the format version and the checksum.
func (b Batch) Verify() error {
	if len(b) < HeaderSize {
		return fmt.Errorf("%w: %d bytes are less than a header", ErrCorrupt, len(b))
	}
	if b.Magic() != magic {
		return fmt.Errorf("%w: magic is %d, not %d", ErrCorrupt, b.Magic(), magic)
	}
	if sum := b.checksum(); sum != b.CRC() {
		return fmt.Errorf("%w: stored CRC is %08x, computed %08x", ErrCorrupt, b.CRC(), sum)
	}
	return nil
}

// Reseal recomputes the checksum after a change in place.
func (b Batch) Reseal() { bigEndian.PutUint32(b[atCRC:], b.checksum()) }

// finish sets the length and the checksum of a newly written batch.
func (b Batch) finish() Batch {
	b.setInt32(atLength, int32(len(b)-atLeaderEpoch))
	b.Reseal()
	return b
}

func (b Batch) checksum() uint32       { return crc32.Checksum(b[atAttributes:], castagnoli) }
func (b Batch) lastOffsetDelta() int32 { return b.int32At(atLastOffsetDelta) }
func (b Batch) attributes() uint16     { return bigEndian.Uint16(b[atAttributes:]) }
func (b Batch) int32At(at int) int32   { return int32(bigEndian.Uint32(b[at:])) }
func (b Batch) int64At(at int) int64   { return int64(bigEndian.Uint64(b[at:])) }

func (b Batch) setAttributes(v uint16)   { bigEndian.PutUint16(b[atAttributes:], v) }
func (b Batch) setCodec(c Codec)         { b.setAttributes(b.attributes()&^codecMask | uint16(c)) }
func (b Batch) setInt32(at int, v int32) { bigEndian.PutUint32(b[at:], uint32(v)) }
func (b Batch) setInt64(at int, v int64) { bigEndian.PutUint64(b[at:], uint64(v)) }
