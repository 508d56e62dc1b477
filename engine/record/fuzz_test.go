package record

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// FuzzBatch requires that no bytes cause a panic, and that whatever is accepted
// reads the same in another client, before and after each kind of rewrite.
func FuzzBatch(f *testing.F) {
	withHeaders := keyed(1, -5)
	withHeaders.Headers = []kmsg.Header{{Key: "h", Value: []byte("x")}, {}}
	good := encodeRecords(keyed(0, 0), withHeaders, kmsg.Record{OffsetDelta: 2, Value: make([]byte, 300)})
	for _, format := range wireFormats {
		f.Add([]byte(seal(format.batch(3, good))))
	}
	for _, c := range badRecords {
		f.Add([]byte(seal(rawBatch(None, c.count, c.records))))
	}
	rules := lenient()
	rules.MaxDecodedBytes, rules.MaxBefore, rules.MaxAfter = 1<<20, 1<<40, 1<<40

	f.Fuzz(func(t *testing.T, data []byte) {
		b := Batch(slices.Clone(data))
		_, _, _ = Next(b)
		_, _ = Validate(b, rules)
		if len(b) >= HeaderSize {
			b.finish() // Or hardly any mutation would get past the checksum.
		}
		var readErr error
		for r, err := range b.Records(rules.MaxDecodedBytes) {
			readErr = err
			for range r.Headers() {
			}
		}
		if !errors.Is(readErr, ErrTooLarge) {
			requireKeysAgree(t, b)
		}
		if _, err := Validate(b, rules); err != nil {
			return
		}
		must(0, readErr)
		want := readOurs(t, b)
		// Timestamps that only agree modulo 2^64 are beyond franz-go's time.Time, and
		// it takes attribute bit 7, which Kafka ignores, to mean that there are none.
		if base := b.BaseTimestamp(); base > 0 && base < 1<<42 && b.attributes()&(1<<7) == 0 {
			requireSame(t, want, readFranz(t, b))
		}
		requireSame(t, want, readOurs(t, must(Recompress(b, (b.Codec()+1)%(Zstd+1), math.MaxInt))))
		filter := Filter{Keep: func(int, int64) bool { return true }, SetHorizon: true, Horizon: now}
		requireSame(t, want, readOurs(t, must(filter.Apply(nil, b))))
	})
}
