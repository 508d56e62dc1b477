package load

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Keys is how record keys are drawn. The zero value gives records no key.
type Keys struct {
	Count int64 // distinct keys
	Zipf  bool  // otherwise uniform
}

const maxKeys = 1_000_000_000

// ParseKeys reads "none", "uniform:N" or "zipf:N".
func ParseKeys(text string) (Keys, error) {
	if text == "none" {
		return Keys{}, nil
	}
	kind, number, _ := strings.Cut(text, ":")
	count, err := strconv.ParseInt(strings.ReplaceAll(number, "_", ""), 10, 64)
	if kind != "uniform" && kind != "zipf" || err != nil || count < 1 || count > maxKeys {
		return Keys{}, fmt.Errorf("keys is %q, and must be none, uniform:N or zipf:N with N from 1 to %d", text, maxKeys)
	}
	return Keys{Count: count, Zipf: kind == "zipf"}, nil
}

// String is the form that ParseKeys reads.
func (k Keys) String() string {
	switch {
	case k.Count == 0:
		return "none"
	case k.Zipf:
		return fmt.Sprint("zipf:", k.Count)
	}
	return fmt.Sprint("uniform:", k.Count)
}

const (
	keyWidth     = 10   // decimal digits; one width lets a pre-encoded batch take any key
	zipfExponent = 1.01 // the library needs more than 1
)

func (k Keys) width() int {
	if k.Count == 0 {
		return 0
	}
	return keyWidth
}

// putKey fills dst with the digits of key.
func putKey(dst []byte, key int64) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = '0' + byte(key%10)
		key /= 10
	}
}

// router chooses each record's key and partition as Kafka's Java client does:
// by murmur2 of the key, or without keys a batch's worth to each partition in turn.
type router struct {
	partitions int
	draw       func() int64 // nil without keys
	hash       kgo.TopicPartitioner
	keyed      kgo.Record

	perBatch, routed int
}

func newRouter(spec Spec, partitions, producer int, random *rand.Rand) *router {
	r := &router{partitions: partitions, perBatch: spec.recordsPerBatch()}
	r.routed = producer * r.perBatch // producers start on different partitions
	switch keys := spec.Keys; {
	case keys.Count == 0:
		return r
	case keys.Zipf:
		zipf := rand.NewZipf(random, zipfExponent, 1, uint64(keys.Count-1))
		r.draw = func() int64 { return int64(zipf.Uint64()) }
	default:
		r.draw = func() int64 { return random.Int64N(keys.Count) }
	}
	r.hash = kgo.StickyKeyPartitioner(nil).ForTopic("")
	r.keyed.Key = make([]byte, keyWidth)
	return r
}

func (r *router) next() (partition int, key int64) {
	if r.draw == nil {
		partition = r.routed / r.perBatch % r.partitions
		r.routed++
		return partition, 0
	}
	key = r.draw()
	putKey(r.keyed.Key, key)
	return r.hash.Partition(&r.keyed, r.partitions), key
}
