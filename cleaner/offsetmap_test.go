package cleaner

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

var entryWidths = []int{WideEntry, NarrowEntry}

func mustMap(t testing.TB, c MapConfig, from, to int64) *offsetMap {
	t.Helper()
	m, err := newOffsetMap(c, from, to)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (m *offsetMap) digestOf(key int64) digest {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], uint64(key))
	return m.digest(bytes[:])
}

// fill puts distinct keys, each at its own offset, until the map refuses one.
func (m *offsetMap) fill() {
	for ok := true; ok; {
		_, ok = m.put(m.digestOf(m.keys), m.base+m.keys)
	}
}

func TestMapAgreesWithAPlainMap(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := MapConfig{24 + rng.Int64N(1<<rng.IntN(20)), entryWidths[seed%2], 0.1 + rng.Float64(), [16]byte{byte(seed)}}
		base, keys := rng.Int64N(1<<50), 1+rng.Int64N(1<<rng.IntN(15))
		m, want := mustMap(t, c, base, base+3*keys), map[int64]int64{}
		for offset := base; offset < base+3*keys; offset++ {
			key := rng.Int64N(keys)
			previous, known := want[key]
			if replaced, ok := m.put(m.digestOf(key), offset); ok {
				if known && replaced != previous || !known && replaced != -1 {
					t.Fatalf("seed %d: key %d replaced %d, want %d (known: %v)", seed, key, replaced, previous, known)
				}
				want[key] = offset
			} else if known || len(want) == 0 {
				t.Fatalf("seed %d: refused key %d with %d keys held", seed, key, len(want))
			}
		}
		for key := range keys {
			offset, known := want[key]
			if got := m.latest(m.digestOf(key)); known && got != offset || !known && got != -1 {
				t.Fatalf("seed %d: key %d is at %d, want %d (known: %v)", seed, key, got, offset, known)
			}
		}
	}
}

func TestMapFillsToItsLoadFactorWithinItsBudget(t *testing.T) {
	const budget = 2_400_000
	for _, width := range entryWidths {
		for _, load := range []float64{0.5, 0.9, 0.98} {
			m := mustMap(t, MapConfig{Bytes: budget, EntryBytes: width, LoadFactor: load}, 0, math.MaxInt64)
			m.fill()
			if want := int64(load * float64(budget/width)); m.keys != want || m.bytes() != budget {
				t.Errorf("width %d, load %v: %d keys in %d bytes, want %d in %d", width, load, m.keys, m.bytes(), want, budget)
			}
			m.free()
		}
	}
}

func TestMapIsSizedToTheWork(t *testing.T) {
	for offsets := int64(1); offsets < 50_000; offsets *= 3 {
		m := mustMap(t, MapConfig{Bytes: 8 << 30, EntryBytes: WideEntry, LoadFactor: 0.9}, 500, 500+offsets)
		m.fill()
		if m.keys < offsets || m.bytes() > 27*offsets+8<<10 {
			t.Errorf("for %d offsets: %d keys in %d bytes", offsets, m.keys, m.bytes())
		}
	}
}

func TestMapGrowsWithItsKeysAndNotWithTheLog(t *testing.T) {
	m := mustMap(t, MapConfig{Bytes: 128 << 20, EntryBytes: WideEntry, LoadFactor: 0.9}, 0, 1<<40)
	defer m.free()
	const keys = 20_000
	for offset := range int64(10 * keys) {
		m.put(m.digestOf(offset%keys), offset)
	}
	if m.keys != keys || m.bytes() > 3*keys*WideEntry {
		t.Errorf("%d keys in %d bytes", m.keys, m.bytes())
	}
}

func TestOnlyTheNarrowMapRefusesFarOffsets(t *testing.T) {
	for _, width := range entryWidths {
		m := mustMap(t, MapConfig{Bytes: 1000, EntryBytes: width, LoadFactor: 0.9}, 10, math.MaxInt64)
		key, want := m.digestOf(1), int64(10+math.MaxUint32-1)
		m.put(key, want)
		if width == WideEntry {
			want++
		}
		if _, ok := m.put(key, 10+math.MaxUint32); ok != (width == WideEntry) || m.latest(key) != want {
			t.Errorf("width %d: the key is at %d, want %d", width, m.latest(key), want)
		}
	}
}

func TestKeysThatShareHalfADigestStayApart(t *testing.T) {
	for _, width := range entryWidths {
		m := mustMap(t, MapConfig{Bytes: 1000, EntryBytes: width, LoadFactor: 0.9}, 0, 10)
		digests := []digest{{0, 0}, {0, 1 << 32}, {0, 1 << 63}, {1, 0}}
		for i, d := range digests {
			m.put(d, int64(i))
		}
		for i, d := range digests {
			if got := m.latest(d); got != int64(i) {
				t.Errorf("width %d: %x is at %d, want %d", width, d, got, i)
			}
		}
	}
}

func TestDigestsDependOnTheWholeHashKey(t *testing.T) {
	seen := map[digest]bool{}
	for i := range 16 {
		c := MapConfig{Bytes: 24, EntryBytes: WideEntry, LoadFactor: 1}
		c.HashKey[i] = 1
		seen[mustMap(t, c, 0, 1).digestOf(7)] = true
	}
	if len(seen) != 16 {
		t.Fatalf("16 hash keys gave %d digests", len(seen))
	}
}

// useKeys hashes and prefetches keys in groups, as a pass does.
func (m *offsetMap) useKeys(from, to int64, use func(keyedRecord)) {
	group := make([]keyedRecord, 0, lookahead)
	for key := from; key < to; key++ {
		group = append(group, keyedRecord{digest: m.digestOf(key), offset: key})
		m.prefetch(group[len(group)-1].digest)
		if len(group) == lookahead || key == to-1 {
			for _, r := range group {
				use(r)
			}
			group = group[:0]
		}
	}
}

func benchmarkMaps(b *testing.B, run func(b *testing.B, c MapConfig, keys int64)) {
	for _, width := range entryWidths {
		for _, keys := range []int64{500_000, 5_000_000} {
			b.Run(fmt.Sprintf("entry=%d/keys=%d", width, keys), func(b *testing.B) {
				run(b, MapConfig{Bytes: 128 << 20, EntryBytes: width, LoadFactor: 0.9}, keys)
				b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*keys), "ns/key")
			})
		}
	}
}

// BenchmarkMapFill takes a map from allocation to its load factor, hashing included.
func BenchmarkMapFill(b *testing.B) {
	benchmarkMaps(b, func(b *testing.B, c MapConfig, keys int64) {
		var load float64
		for b.Loop() {
			m := mustMap(b, c, 0, keys)
			m.useKeys(0, keys, func(r keyedRecord) { m.put(r.digest, r.offset) })
			load = float64(m.keys) / float64(m.slots())
			m.free()
		}
		b.ReportMetric(load, "load")
	})
}

// BenchmarkMapSearch looks in a full map for keys of which half are there.
func BenchmarkMapSearch(b *testing.B) {
	benchmarkMaps(b, func(b *testing.B, c MapConfig, keys int64) {
		m := mustMap(b, c, 0, keys)
		defer m.free()
		m.useKeys(0, keys, func(r keyedRecord) { m.put(r.digest, r.offset) })
		for b.Loop() {
			m.useKeys(keys/2, keys/2+keys, func(r keyedRecord) { m.latest(r.digest) })
		}
	})
}
