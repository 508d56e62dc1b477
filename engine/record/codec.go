package record

import (
	"fmt"
	"slices"
	"strings"
)

// Codec is a compression format, numbered as in a batch's attributes.
type Codec int8

// The codecs that Kafka defines.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// String is the codec's name in a producer's compression.type.
func (c Codec) String() string {
	if !c.known() {
		return fmt.Sprintf("codec(%d)", int8(c))
	}
	return codecNames[c]
}

// ParseCodec is the inverse of [Codec.String]. It also takes "uncompressed",
// a topic's word for none.
func ParseCodec(name string) (Codec, error) {
	if name == "uncompressed" {
		return None, nil
	}
	if i := slices.Index(codecNames, name); i >= 0 {
		return Codec(i), nil
	}
	return None, fmt.Errorf("%w: %q is not one of %s", ErrCodec, name, strings.Join(codecNames, ", "))
}

func (c Codec) known() bool { return c >= None && c <= Zstd }
