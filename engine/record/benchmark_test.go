package record

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// benchmarkBatches runs work on batches of 16 KiB, half of which is random, under every codec.
func benchmarkBatches(b *testing.B, prepare func(Batch) (work func())) {
	for _, valueSize := range []int{100, 1024} {
		for _, codec := range codecs {
			b.Run(fmt.Sprintf("value=%d/codec=%v", valueSize, codec), func(b *testing.B) {
				builder, count := Builder{Codec: codec}, 16<<10/valueSize
				value, random := make([]byte, valueSize), rand.NewChaCha8([32]byte{})
				for range count {
					must(random.Read(value[:valueSize/2]))
					builder.Add(now, value[:8], value)
				}
				work := prepare(builder.Build(nil))
				b.SetBytes(int64(count * valueSize))
				b.ReportAllocs()
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/record")
			})
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	benchmarkBatches(b, func(batch Batch) func() {
		return func() { must(Validate(batch, lenient())) }
	})
}

func BenchmarkEachKey(b *testing.B) {
	benchmarkBatches(b, func(batch Batch) func() {
		return func() { must(0, batch.EachKey(func(int64, []byte, bool) error { return nil })) }
	})
}

func BenchmarkFilter(b *testing.B) {
	benchmarkBatches(b, func(batch Batch) func() {
		filter := Filter{Keep: func(index int, _ int64) bool { return index%4 == 0 }}
		var out []byte
		return func() { out = must(filter.Apply(out[:0], batch)) }
	})
}
