package record

import (
	"encoding/binary"
	"math"
)

// EachKey shows visit what compaction needs of each record, and stops at its
// first error. The key is nil when null, and valid until visit returns. It checks
// all that [Batch.Records] does, in less time, with no limit on decoded size.
func (b Batch) EachKey(visit func(offset int64, key []byte, nullValue bool) error) error {
	s, err := newScanner(b, heavy, math.MaxInt)
	if err != nil {
		return err
	}
	defer s.close()
	for {
		if err := s.visitPlain(visit); err != nil {
			return err
		}
		if !s.next() {
			return s.err
		}
		if err := visit(s.record.Offset, s.record.Key, s.record.Value == nil); err != nil {
			return err
		}
	}
}

// visitPlain takes the records that peek understands and that have a key, a value
// and no headers. It stops before any other, sound or not, which is left to next.
func (s *scanner) visitPlain(visit func(offset int64, key []byte, nullValue bool) error) error {
	unread, index, count, base := s.unread, s.index, s.batch.Count(), s.batch.BaseOffset()
	for ; index < count; index++ {
		offsetDelta, at, end := peek(unread)
		body := unread[:end]
		keySize, keyAt := readShort(body, at)
		valueSize, valueAt := readShort(body, keyAt+keySize)
		if valueAt+valueSize != end-1 || body[end-1] != 0 {
			break
		}
		if err := visit(base+offsetDelta, body[keyAt:keyAt+keySize:keyAt+keySize], false); err != nil {
			return err
		}
		unread = unread[end:]
	}
	s.unread, s.index = unread, index
	return nil
}

// skipUnwanted passes over the records that peek understands and keep refuses.
func (s *scanner) skipUnwanted(keep func(index int, offset int64) bool) {
	unread, index, count, base := s.unread, s.index, s.batch.Count(), s.batch.BaseOffset()
	for ; index < count; index++ {
		offsetDelta, _, end := peek(unread)
		if end == 0 || keep(int(index), base+offsetDelta) {
			break
		}
		unread = unread[end:]
	}
	s.unread, s.index = unread, index
}

// peek reads the start of a record in one load, and says where its fields start
// and end. It gives zeros unless buf holds the whole record and the length and
// both deltas take two bytes at most, as they nearly always do.
func peek(buf []byte) (offsetDelta int64, fields, end int) {
	const attributesSize, wordSize = 1, 8
	if len(buf) < wordSize {
		return 0, 0, 0
	}
	word := binary.LittleEndian.Uint64(buf)
	size, start := short(word)
	_, width := short(word >> (8 * (start + attributesSize) & 63))
	fields = start + attributesSize + width
	delta, width := short(word >> (8 * fields & 63))
	if fields, end = fields+width, start+size; fields > end || end > len(buf) || size == notShort {
		return 0, 0, 0
	}
	return int64(delta), fields, end
}

// notShort stands for a number, or its width, that short cannot read. It is far
// beyond any record that peek accepts.
const notShort = 1 << 20

// short reads a zigzag number of one or two bytes, not negative, from the low end of word.
func short(word uint64) (value, width int) {
	switch {
	case word&0x81 == 0:
		return int(word & 0x7f >> 1), 1
	case word&0x8001 == 0:
		return int(word&0x7f>>1 | word&0x7f00>>2), 2
	}
	return notShort, notShort
}

// readShort returns the short number at buf[at:] and the position after it. In a
// record at least one more byte follows.
func readShort(buf []byte, at int) (value, next int) {
	if at+2 > len(buf) {
		return notShort, notShort
	}
	value, width := short(uint64(binary.LittleEndian.Uint16(buf[at:])))
	return value, at + width
}
