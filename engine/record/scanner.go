package record

import (
	"encoding/binary"
	"fmt"
)

// scanner walks the records of one batch, in place if it is uncompressed and
// otherwise through a window that slides over the decoded stream.
type scanner struct {
	record Record // Valid after next returns true.
	err    error  // Valid after next returns false.

	batch   Batch
	unread  []byte
	decoder *decoder // Nil for an uncompressed batch.
	index   int32    // Of the next record.

	// skim leaves Key and Value unset and the fields unchecked, for one who only copies them.
	skim bool
	// createTime yields the records' own timestamps even under LogAppendTime.
	createTime bool
}

func newScanner(b Batch, limits *tier, maxDecodedBytes int) (scanner, error) {
	switch {
	case len(b) < HeaderSize:
		return scanner{}, ErrPartial
	case !b.Codec().known():
		return scanner{}, fmt.Errorf("%w: %v", ErrCodec, b.Codec())
	case b.Count() < 0:
		return scanner{}, fmt.Errorf("%w: the record count is %d", ErrInvalid, b.Count())
	case b.Codec() == None || len(b) == HeaderSize:
		return scanner{batch: b, unread: b[HeaderSize:]}, nil
	}
	d, err := limits.openDecoder(b, maxDecodedBytes)
	return scanner{batch: b, decoder: d}, err
}

func (s *scanner) close() {
	if s.decoder != nil {
		s.decoder.release()
	}
}

func (s *scanner) next() bool {
	header := s.batch[:HeaderSize:HeaderSize] // Spares each accessor its bounds check.
	if s.index == header.Count() {
		if s.ensure(1) {
			s.err = fmt.Errorf("%w: bytes remain after the %d records it declares", ErrInvalid, s.index)
		}
		return false
	}
	if !s.ensure(binary.MaxVarintLen32) && s.err != nil {
		return false
	}
	size, start := readVarint(s.unread, 0)
	if size <= 0 {
		return s.fail("is missing or has a malformed length")
	}
	end := start + int(size)
	if !s.ensure(end) {
		return s.fail("runs past the end of the batch")
	}
	const attributesSize = 1
	body, r := s.unread[:end], &s.record
	timestampDelta, at := readVarlong(body, start+attributesSize)
	offsetDelta, at := readVarint(body, at)
	if at == malformed {
		return s.fail("has a malformed timestamp or offset")
	}
	r.Offset, r.Timestamp, r.fields = header.BaseOffset()+offsetDelta, header.BaseTimestamp()+timestampDelta, body[at:]
	if header.IsLogAppendTime() && !s.createTime {
		r.Timestamp = header.MaxTimestamp()
	}
	if !s.skim {
		if fault := r.decodeFields(); fault != "" {
			return s.fail(fault)
		}
	}
	s.unread = s.unread[end:]
	s.index++
	return true
}

// ensure reports whether n bytes are unread, decoding more if need be.
func (s *scanner) ensure(n int) bool { return len(s.unread) >= n || s.refill(n) }

func (s *scanner) refill(n int) bool {
	if s.decoder == nil {
		return false
	}
	s.unread, s.err = s.decoder.slide(s.unread, n)
	return s.err == nil && len(s.unread) >= n
}

func (s *scanner) fail(fault string) bool {
	if s.err == nil {
		s.err = fmt.Errorf("%w: record %d of %d %s", ErrInvalid, s.index+1, s.batch.Count(), fault)
	}
	return false
}
