package broker

import (
	"errors"
	"fmt"
	"math"
	"reflect"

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
