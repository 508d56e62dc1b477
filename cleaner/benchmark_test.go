package cleaner

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// BenchmarkClean times one pass over real files, syncs included, with each key
// written about four times. MB/s counts the log's bytes before the pass.
func BenchmarkClean(b *testing.B) {
	for _, c := range []struct {
		valueSize, keys, perBatch int
		codec                     record.Codec
	}{
		{100, 200_000, 140, record.None},
		{100, 2_000_000, 140, record.None},
		{100, 200_000, 1, record.None},
		{100, 200_000, 140, record.LZ4},
		{100, 200_000, 140, record.Zstd},
		{1000, 100_000, 16, record.None},
	} {
		b.Run(fmt.Sprintf("value=%d/keys=%d/batch=%d/codec=%v", c.valueSize, c.keys, c.perBatch, c.codec), func(b *testing.B) {
			records := 4 * c.keys
			for b.Loop() {
				b.StopTimer()
				f := newFixtureOn(b, vfs.OS, b.TempDir())
				f.Codec, f.Overlap = c.codec, true
				f.fill(records, c.keys, c.valueSize, c.perBatch)
				b.SetBytes(f.Log.Size())
				b.StartTimer()
				f.cleanFully()
				b.StopTimer()
				mustDo(f.store.Close(1))
				mustDo(os.RemoveAll(f.dir))
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*records), "ns/record")
		})
	}
}

// fill writes random keys with values that are half random, then seals and syncs them.
func (f *fixture) fill(records, keys, valueSize, perBatch int) {
	random := rand.NewChaCha8([32]byte{})
	rng, value := rand.New(random), make([]byte, valueSize)
	var key, batch []byte
	for i := range records {
		must(random.Read(value[:valueSize/2]))
		key = strconv.AppendInt(append(key[:0], "key-"...), int64(rng.IntN(keys)), 10)
		f.Add(f.Now.UnixMilli(), key, value)
		if (i+1)%perBatch == 0 || i == records-1 {
			batch = f.Build(batch)
			mustDo(f.append(batch).Err)
		}
	}
	f.segment()
	mustDo(f.Log.Sync())
}
