package broker

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxPlainRequestBytes bounds every request but Produce, because decoding can
// take 32 times the bytes of the frame.
const maxPlainRequestBytes = 2 << 20

// maxStringBytes is Kafka's limit even in versions that could encode more. kmsg
// decodes a longer string, but cannot encode a reply that repeats it.
const maxStringBytes = math.MaxInt16

var (
	errMalformed  = errors.New("malformed request")
	errLongString = fmt.Errorf("%w: a string is above the limit of %d bytes", errMalformed, maxStringBytes)
)

// header is what precedes every request.
type header struct {
	key           kmsg.Key
	version       int16
	correlationID int32
	// clientID aliases the frame.
	clientID []byte
	flexible bool
}

func parseHeader(frame []byte) (h header, body []byte, err error) {
	in := decoder{Reader: kbin.Reader{Src: frame}}
	h = header{key: kmsg.Key(in.Int16()), version: in.Int16(), correlationID: in.Int32()}
	if length := in.Int16(); length > 0 {
		h.clientID = in.Span(int(length))
	}
	h.flexible = isFlexible(h.key, h.version)
	in.flexible = h.flexible
	in.skipTags()
	if !in.Ok() {
		return h, nil, fmt.Errorf("%w: its header is cut short", errMalformed)
	}
	return h, in.Src, nil
}

func isFlexible(key kmsg.Key, version int16) bool {
	if key == kmsg.Produce { // Spares the hot path an allocation.
		return version >= 9
	}
	request := key.Request()
	if request == nil {
		return false
	}
	request.SetVersion(version)
	return request.IsFlexible()
}

func decode(request kmsg.Request, h header, body []byte) error {
	if len(body) > maxPlainRequestBytes {
		return fmt.Errorf("a %s request of %d bytes is above the limit of %d", h.key.Name(), len(body), maxPlainRequestBytes)
	}
	request.SetVersion(h.version)
	if err := request.ReadFrom(body); err != nil {
		return fmt.Errorf("%w: %s v%d: %w", errMalformed, h.key.Name(), h.version, err)
	}
	if h.flexible && len(body) > maxStringBytes && hasLongString(reflect.ValueOf(request)) {
		return fmt.Errorf("%s v%d: %w", h.key.Name(), h.version, errLongString)
	}
	return nil
}

func hasLongString(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String:
		return v.Len() > maxStringBytes
	case reflect.Pointer:
		return hasLongString(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if hasLongString(v.Field(i)) {
				return true
			}
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			if hasLongString(v.Index(i)) {
				return true
			}
		}
	default:
	}
	return false
}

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
