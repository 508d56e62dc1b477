package cleaner

import (
	"fmt"

	"github.com/dchest/siphash"

	"github.com/highwater-log/highwater/engine/record"
)

// digest stands for a key.
type digest struct{ high, low uint64 }

type recordKind uint8

const (
	kindValue recordKind = iota
	kindTombstone
	kindKeyless // Written before the topic was compacted.
)

// keyedRecord is all that compaction needs to know of a record.
type keyedRecord struct {
	digest digest
	offset int64
	kind   recordKind
}

// hasher makes the digests of one pass.
type hasher struct {
	k0, k1  uint64
	lowMask uint64 // The bits of a digest's second word that the map has room for.
}

func (h hasher) digest(key []byte) digest {
	high, low := siphash.Hash128(h.k0, h.k1, key)
	return digest{high, low & h.lowMask}
}

// eachRecord shows visit the records of b. It applies no limit on decoded size: a
// batch in the log has been accepted, whatever the limit is now.
func (h hasher) eachRecord(b record.Batch, visit func(keyedRecord) error) error {
	next, last := b.BaseOffset(), b.LastOffset()
	return b.EachKey(func(offset int64, key []byte, nullValue bool) error {
		if offset < next || offset > last {
			return fmt.Errorf("%w: a record has offset %d, outside %d to %d", record.ErrCorrupt, offset, next, last)
		}
		next = offset + 1
		kind := kindValue
		if key == nil {
			kind = kindKeyless
		} else if nullValue {
			kind = kindTombstone
		}
		return visit(keyedRecord{h.digest(key), offset, kind})
	})
}
