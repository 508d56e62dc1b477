package record

import "fmt"

// Rules is what a topic and a request demand of a producer's batch. Every limit
// is literal: 0 does not mean unlimited.
type Rules struct {
	MaxBatchBytes   int  // max.message.bytes
	MaxDecodedBytes int  // Of all the records of a compressed batch.
	RequireKeys     bool // The topic is compacted.
	AllowZstd       bool // The request is Produce v7 or later.
	LogAppendTime   bool // The batch takes Now as its timestamp.

	// Without LogAppendTime, a timestamp may lie at most MaxBefore before Now and
	// MaxAfter after it. All are milliseconds.
	Now, MaxBefore, MaxAfter int64
}

// Validate checks the bytes that a producer sent for one partition, walking
// every record, and returns them as a batch whose MaxTimestamp it has set in
// place. It changes nothing when it refuses. Beyond what Kafka refuses, it refuses
// stray bytes after the batch or its compressed stream, and offset deltas out of
// sequence in an uncompressed batch, which would give two records one offset.
//
// A compressed batch is decoded as a stream, so MaxDecodedBytes bounds time and
// not memory. Memory has limits of its own, beyond which the error is
// [ErrTooLarge]: 100 MiB for one record or snappy block, and 128 MiB for a zstd
// window. A process decodes one batch at a time that needs more than 4 MiB for
// the first, 8 MiB for the second or 16 MiB in all, and two of the others per CPU.
func Validate(buf []byte, rules Rules) (Batch, error) {
	b, err := onlyBatch(buf)
	if err != nil {
		return nil, err
	}
	if len(b) > rules.MaxBatchBytes {
		return nil, fmt.Errorf("%w: %d bytes are above the limit of %d", ErrTooLarge, len(b), rules.MaxBatchBytes)
	}
	if err := b.Verify(); err != nil {
		return nil, err
	}
	if err := rules.checkHeader(b); err != nil {
		return nil, err
	}
	var maxTimestamp int64
	if b.Codec() == None {
		maxTimestamp, err = rules.checkRecords(b, nil)
	} else {
		err = inLightestTier(func(t *tier) (err error) {
			maxTimestamp, err = rules.checkRecords(b, t)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	rules.setTimestamp(b, maxTimestamp)
	return b, nil
}

func onlyBatch(buf []byte) (Batch, error) {
	// The older formats keep their version at the same place, but may be shorter than a header.
	if len(buf) > atMagic && buf[atMagic] < magic {
		return nil, fmt.Errorf("%w: magic is %d", ErrOldFormat, buf[atMagic])
	}
	if len(buf) < atLeaderEpoch || Batch(buf).Size() > len(buf) {
		return nil, fmt.Errorf("%w: %d bytes hold no whole batch", ErrInvalid, len(buf))
	}
	b, rest, err := Next(buf)
	if err == nil && len(rest) > 0 {
		return nil, fmt.Errorf("%w: a partition takes exactly one batch, but %d bytes follow it", ErrInvalid, len(rest))
	}
	return b, err
}

func (r *Rules) checkHeader(b Batch) error {
	switch {
	case b.IsControl():
		return fmt.Errorf("%w: a producer may not write control records", ErrInvalid)
	case b.IsTransactional():
		return fmt.Errorf("%w: transactions are unsupported", ErrInvalid)
	case b.Codec() == Zstd && !r.AllowZstd:
		return fmt.Errorf("%w: zstd needs Produce version 7 or later", ErrCodec)
	case b.BaseOffset() != 0:
		return fmt.Errorf("%w: the base offset is %d, not 0", ErrInvalid, b.BaseOffset())
	case b.Count() <= 0:
		return fmt.Errorf("%w: the record count is %d", ErrInvalid, b.Count())
	case b.LastOffset() != int64(b.Count())-1:
		return fmt.Errorf("%w: %d records cannot end at offset delta %d", ErrInvalid, b.Count(), b.LastOffset())
	case b.ProducerID() >= 0 && b.BaseSequence() < 0:
		return fmt.Errorf("%w: producer %d sent the negative sequence %d", ErrInvalid, b.ProducerID(), b.BaseSequence())
	case b.IsLogAppendTime() && r.LogAppendTime:
		return fmt.Errorf("%w: a producer may not set the timestamp type to LogAppendTime", ErrTimestamp)
	}
	return nil
}

func (r *Rules) checkRecords(b Batch, limits *tier) (maxTimestamp int64, err error) {
	s, err := newScanner(b, limits, r.MaxDecodedBytes)
	if err != nil {
		return 0, err
	}
	defer s.close()
	s.createTime, maxTimestamp = true, noTimestamp
	for want := int64(0); s.next(); want++ {
		switch rec := &s.record; {
		case rec.Offset != want:
			return 0, fmt.Errorf("%w: record %d has offset delta %d, not %d", ErrInvalid, want+1, rec.Offset, want)
		case rec.Key == nil && r.RequireKeys:
			return 0, fmt.Errorf("%w: record %d has no key, which a compacted topic requires", ErrInvalid, want+1)
		case !r.allowsTimestamp(rec.Timestamp):
			return 0, fmt.Errorf("%w: record %d is dated %d, but may lie at most %d ms before and %d ms after %d",
				ErrTimestamp, want+1, rec.Timestamp, r.MaxBefore, r.MaxAfter, r.Now)
		}
		maxTimestamp = max(maxTimestamp, s.record.Timestamp)
	}
	return maxTimestamp, s.err
}

// allowsTimestamp compares distances unsigned, where they cannot overflow.
func (r *Rules) allowsTimestamp(timestamp int64) bool {
	switch {
	case r.LogAppendTime || timestamp == noTimestamp:
		return true
	case timestamp < r.Now:
		return uint64(r.Now-timestamp) <= uint64(r.MaxBefore)
	default:
		return uint64(timestamp-r.Now) <= uint64(r.MaxAfter)
	}
}

func (r *Rules) setTimestamp(b Batch, maxTimestamp int64) {
	attributes := b.attributes() &^ logAppendTimeBit
	if r.LogAppendTime {
		attributes, maxTimestamp = attributes|logAppendTimeBit, r.Now
	}
	if attributes != b.attributes() || maxTimestamp != b.MaxTimestamp() {
		b.setAttributes(attributes)
		b.setInt64(atMaxTimestamp, maxTimestamp)
		b.Reseal()
	}
}
