package load

import (
	"encoding/binary"
	"math/rand/v2"
)

// Payload is what fills a value after its identity. The zero value is random bytes.
type Payload struct {
	// Ratio is how many times smaller a codec should make the values; up to 1 means incompressible.
	Ratio float64
	// Sample, when set, is the content of a file, which values are cut from in turn.
	Sample []byte
}

// compressedOverhead is about what a codec leaves of a record's framing, identity and zeros.
const compressedOverhead = 12

// filler writes payloads by copying from a pool made beforehand, since making
// random bytes for each record would limit the rate. Copies share the pool.
type filler struct {
	pool   []byte
	copied int // bytes of each payload that come from the pool; the rest are zero
	cursor int
}

func newFiller(spec Spec) filler {
	f := filler{pool: spec.Payload.Sample, copied: spec.RecordSize - identitySize}
	if len(f.pool) > 0 {
		return f
	}
	if ratio := spec.Payload.Ratio; ratio > 1 {
		f.copied = min(f.copied, max(0, int(float64(spec.RecordSize)/ratio)-compressedOverhead))
	}
	// No batch holds the same bytes twice, so a codec finds only the zeros.
	f.pool = make([]byte, max(1<<20, spec.BatchSize, spec.RecordSize))
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], spec.Seed)
	_, _ = rand.NewChaCha8(seed).Read(f.pool) // never fails
	return f
}

// fill writes the next payload into value, leaving its identity alone.
func (f *filler) fill(value []byte) {
	payload := value[identitySize:]
	clear(payload[f.copied:])
	for dst := payload[:f.copied]; len(dst) > 0; {
		n := copy(dst, f.pool[f.cursor:])
		dst = dst[n:]
		if f.cursor += n; f.cursor == len(f.pool) {
			f.cursor = 0
		}
	}
}
