package broker

import (
	"unsafe"

	"github.com/twmb/franz-go/pkg/kbin"
)

// decoder reads the fields whose form depends on whether a version is flexible.
// Only Produce needs it; kmsg decodes the rest.
type decoder struct {
	kbin.Reader
	flexible bool
}

func (d *decoder) arrayLen() int32 {
	if d.flexible {
		return d.CompactArrayLen()
	}
	return d.ArrayLen()
}

// string aliases the frame, and is empty for null.
func (d *decoder) string() string {
	var length int
	if d.flexible {
		length = int(d.Uvarint()) - 1
	} else {
		length = int(d.Int16())
	}
	text := d.Span(max(length, 0))
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func (d *decoder) bytes() []byte {
	if d.flexible {
		return d.CompactNullableBytes()
	}
	return d.NullableBytes()
}

func (d *decoder) skipTags() {
	if !d.flexible {
		return
	}
	for n := d.Uvarint(); n > 0 && d.Ok(); n-- {
		d.Uvarint()
		d.Span(int(d.Uvarint()))
	}
}

// encoder appends those same fields, for Produce and Fetch replies.
type encoder struct{ flexible bool }

func (e encoder) header(dst []byte, correlationID int32) []byte {
	return e.noTags(kbin.AppendInt32(dst, correlationID))
}

// length writes that of an array or of bytes.
func (e encoder) length(dst []byte, n int) []byte {
	if e.flexible {
		return kbin.AppendCompactArrayLen(dst, n)
	}
	return kbin.AppendArrayLen(dst, n)
}

func (e encoder) string(dst []byte, s string) []byte {
	if e.flexible {
		return kbin.AppendCompactString(dst, s)
	}
	return kbin.AppendString(dst, s)
}

func (e encoder) nullableString(dst []byte, s *string) []byte {
	if e.flexible {
		return kbin.AppendCompactNullableString(dst, s)
	}
	return kbin.AppendNullableString(dst, s)
}

func (e encoder) noTags(dst []byte) []byte {
	if e.flexible {
		return append(dst, 0)
	}
	return dst
}
