package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/highwater-log/highwater/engine/record"
)

func sized(count, valueBytes int) []record.Batch {
	batches := make([]record.Batch, count)
	for i := range batches {
		batches[i] = record.Single(testStart, nil, make([]byte, valueBytes))
	}
	return batches
}

func TestAppendingAndReadingTheTailAllocateNothing(t *testing.T) {
	leader, follower := newDiskRig(t, DefaultConfig()), newDiskRig(t, DefaultConfig())
	batches, results := sized(32, 100), make([]Appended, 32)
	buffer := make([]byte, 32*len(batches[0]))
	allocations := testing.AllocsPerRun(500, func() {
		leader.Append(0, batches, results)
		span, err := leader.Read(results[0].BaseOffset, noLimit, len(buffer), true)
		check(t, err)
		_, err = span.ReadAt(buffer, 0)
		span.Release()
		check(t, err)
		check(t, follower.AppendReplicated(buffer, 0))
	})
	wantEqual(t, "allocations", allocations, 0)
	wantEqual(t, "follower's end", follower.EndOffset(), leader.EndOffset())
}

func BenchmarkAppend(b *testing.B) {
	for _, shape := range []struct{ batches, bytes int }{{1, 100}, {1, 1 << 10}, {32, 1 << 10}, {1, 16 << 10}, {5, 16 << 10}} {
		b.Run(fmt.Sprintf("batches=%d/bytes=%d", shape.batches, shape.bytes), func(b *testing.B) {
			r := newDiskRig(b, DefaultConfig())
			batches, results := sized(shape.batches, shape.bytes), make([]Appended, shape.batches)
			b.SetBytes(int64(shape.batches * shape.bytes))
			b.ReportAllocs()
			for b.Loop() {
				if r.Append(0, batches, results); r.Size() > 256<<20 {
					b.StopTimer()
					check(b, r.Reset(0))
					b.StartTimer()
				}
			}
			check(b, inOrder(func() error { return results[0].Err }, func() error { return r.Reset(0) }))
		})
	}
}

func BenchmarkLookup(b *testing.B) {
	for _, batches := range []int{20_000, 2_000_000} {
		r := newDiskRig(b, DefaultConfig())
		r.fill(0, batches)
		run := func(name string, lookup func(offset int64)) {
			b.Run(fmt.Sprintf("%s/batches=%d", name, batches), func(b *testing.B) {
				random := rand.New(rand.NewPCG(1, 1))
				b.ReportAllocs()
				for b.Loop() {
					lookup(random.Int64N(r.EndOffset()))
				}
			})
		}
		locate := func(offset int64) {
			span, _ := r.Read(offset, noLimit, 1<<20, true)
			span.Release()
		}
		run("tail", func(offset int64) { locate(r.EndOffset() - 1 - offset%recentLimit) })
		run("offset", locate)
		run("time", func(offset int64) { _, _, _ = r.OffsetForTime(testStart + offset) })
	}
}

func BenchmarkRead(b *testing.B) {
	cfg := DefaultConfig()
	cfg.SegmentBytes = 32 << 20
	r := newDiskRig(b, cfg)
	r.Append(0, sized(8192, 16<<10), make([]Appended, 8192))
	buffer := make([]byte, 1<<20)
	b.SetBytes(r.Size())
	b.ReportAllocs()
	for b.Loop() {
		for offset := int64(0); offset < r.EndOffset(); {
			span, err := r.Read(offset, noLimit, len(buffer), true)
			check(b, err)
			_, err = span.ReadAt(buffer[:span.Len()], 0)
			check(b, err)
			offset += int64(span.Len() / record.Batch(buffer).Size())
			span.Release()
		}
	}
}

func BenchmarkCleanRestart(b *testing.B) {
	cfg := DefaultConfig()
	cfg.SegmentBytes, cfg.IndexIntervalBytes = 10<<20, 0
	r := newDiskRig(b, cfg)
	r.fill(0, 10<<30/4096) // As many index entries as 10 GiB have; nothing else is read.
	r.restart()
	for b.Loop() {
		r.restart()
	}
}

func BenchmarkCrashAndRecoverInMemory(b *testing.B) {
	r := newRig(b, smallConfig())
	r.fill(0, 23)
	check(b, r.Sync())
	r.fill(0, 7)
	seed := uint64(0)
	for b.Loop() {
		seed++
		r.on(r.mem.Crash(seed))
	}
}
