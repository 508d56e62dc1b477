package record

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
)

// Record is one record of a batch. Its slices alias the batch or a pooled
// buffer: those of a compressed batch are valid only until the iteration moves on.
type Record struct {
	Offset, Timestamp int64
	// Key and Value are nil when null, which differs from empty. On a compacted
	// topic a null value is a tombstone.
	Key, Value []byte

	// fields is the encoding of the key, the value and the headers.
	fields []byte
}

// Records yields the records in order, and then stops, or yields one error and
// stops. It checks their structure but not the batch's checksum. A compressed
// batch is decoded as a stream, and gives [ErrTooLarge] once it passes
// maxDecodedBytes or one of the limits listed at [Validate].
func (b Batch) Records(maxDecodedBytes int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) { b.walk(maxDecodedBytes, yield) }
}

func (b Batch) walk(maxDecodedBytes int, yield func(Record, error) bool) {
	s, err := newScanner(b, heavy, maxDecodedBytes)
	if err != nil {
		yield(Record{}, err)
		return
	}
	defer s.close()
	for s.next() {
		if !yield(s.record, nil) {
			return
		}
	}
	if s.err != nil {
		yield(Record{}, s.err)
	}
}

// Headers yields the key and value of each header. A null value is nil.
func (r Record) Headers() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		_, at := readBytes(r.fields, 0)
		_, at = readBytes(r.fields, at)
		count, at := readVarint(r.fields, at)
		for range count {
			var key, value []byte
			key, at = readBytes(r.fields, at)
			value, at = readBytes(r.fields, at)
			if !yield(key, value) {
				return
			}
		}
	}
}

// decodeFields finds the key and the value. It returns what is wrong with the fields, or "".
func (r *Record) decodeFields() (fault string) {
	body, at := r.fields, 0
	r.Key, at = readBytes(body, at)
	r.Value, at = readBytes(body, at)
	if at == len(body)-1 && body[at] == 0 {
		return "" // No headers.
	}
	if at == malformed {
		return "has a key or value that runs past its end"
	}
	return checkHeaders(body, at)
}

func checkHeaders(body []byte, at int) (fault string) {
	count, at := readVarint(body, at)
	if at == malformed || count < 0 {
		return "has a malformed header count"
	}
	for range count {
		var key []byte
		key, at = readBytes(body, at)
		if _, at = readBytes(body, at); at == malformed {
			return "has a header that runs past its end"
		}
		if key == nil {
			return "has a header with a null key"
		}
	}
	if at != len(body) {
		return fmt.Sprintf("has %d bytes after its last field", len(body)-at)
	}
	return ""
}

// malformed is the position after a failed read. It lies beyond every buffer, so
// later reads fail too, and a run of reads needs one check.
const malformed = math.MaxInt

// readVarlong returns the zigzag number at buf[at:] and the position after it.
func readVarlong(buf []byte, at int) (int64, int) {
	var u uint64
	for shift := uint(0); at < len(buf) && shift < 64; shift += 7 {
		c := buf[at]
		at++
		u |= uint64(c&0x7f) << shift
		if c < 0x80 {
			return int64(u>>1) ^ -int64(u&1), at
		}
	}
	return 0, malformed
}

// readVarint is readVarlong for a 32-bit field. Clients disagree on what a
// longer encoding means, so it is malformed.
func readVarint(buf []byte, at int) (int64, int) {
	var u uint64
	for shift := uint(0); at < len(buf) && shift < 32; shift += 7 {
		c := buf[at]
		at++
		u |= uint64(c&0x7f) << shift
		if c < 0x80 {
			if u > math.MaxUint32 {
				break
			}
			return int64(u>>1) ^ -int64(u&1), at
		}
	}
	return 0, malformed
}

// readBytes reads a length and that many bytes. A negative length is null.
func readBytes(buf []byte, at int) ([]byte, int) {
	n, at := readVarint(buf, at)
	if n < 0 || at == malformed {
		return nil, at
	}
	if n > int64(len(buf)-at) {
		return nil, malformed
	}
	end := at + int(n)
	return buf[at:end:end], end
}

// appendPrefix encodes what precedes a record's fields: its length, attributes and deltas.
func appendPrefix(dst []byte, timestampDelta, offsetDelta int64, fieldsSize int) []byte {
	size := 1 + varintSize(timestampDelta) + varintSize(offsetDelta) + fieldsSize
	dst = append(binary.AppendVarint(dst, int64(size)), 0)
	return binary.AppendVarint(binary.AppendVarint(dst, timestampDelta), offsetDelta)
}

func appendBytes(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

// bytesSize is the length that appendBytes writes. Null and empty take one byte alike.
func bytesSize(field []byte) int { return varintSize(int64(len(field))) + len(field) }

func varintSize(v int64) int {
	var scratch [binary.MaxVarintLen64]byte
	return binary.PutVarint(scratch[:], v)
}
