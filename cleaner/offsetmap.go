package cleaner

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

// The widths of an entry of the offset map, in bytes.
const (
	WideEntry   = 24 // A 128-bit hash and a 64-bit offset.
	NarrowEntry = 16 // A 96-bit hash and a 32-bit offset, relative to where the pass starts.
)

const (
	wordBytes = 8
	// maxLoadFactor keeps a pass linear: inserts into a fuller table move ever longer runs.
	maxLoadFactor = 0.99
	// spillSlots are no key's home. They take the run that would otherwise wrap around.
	spillSlots = 256
	// A table starts with at least minSlots, if it may have that many, and doubles at growthLoad.
	minSlots   = 1024
	growthLoad = 0.75
)

// MapConfig shapes the offset map of one pass.
type MapConfig struct {
	Bytes      int64   // The most memory it may take.
	EntryBytes int     // WideEntry or NarrowEntry.
	LoadFactor float64 // The share of its entries that may be filled.
	// HashKey must be secret and random, or a producer could choose two keys that
	// collide and so erase another's record.
	HashKey [16]byte
}

func (c MapConfig) validate() error {
	switch {
	case c.EntryBytes != WideEntry && c.EntryBytes != NarrowEntry:
		return fmt.Errorf("an entry takes %d or %d bytes, not %d", WideEntry, NarrowEntry, c.EntryBytes)
	case !(c.LoadFactor > 0):
		return fmt.Errorf("the load factor must be above 0, not %v", c.LoadFactor)
	case c.Bytes < int64(c.EntryBytes):
		return fmt.Errorf("%d bytes cannot hold an entry of %d", c.Bytes, c.EntryBytes)
	}
	return nil
}

// offsetMap maps the digest of a key to the key's latest offset, in one flat table.
//
// It is an ordered hash table with linear probing. An entry's home slot rises
// with its digest, and entries are kept sorted by digest, each at or after its
// home with no gap between. So a search ends at the first larger entry, and a
// miss costs no more than a hit even in a full table. The order also lets the
// table grow in place, into the capacity of words, as keys arrive.
type offsetMap struct {
	hasher
	words   []uint64 // Entries of stride words: digest.high, digest.low, and the offset in the last one.
	stride  int
	maxCode uint64 // The bits of the last word that hold offset-base+1. An empty entry has 0.
	homes   uint64 // The slots of the table less the spill.
	base    int64

	keys, capacity int64 // keys <= capacity
	free           func()
}

// newOffsetMap returns a map for offsets in [from, to), no larger than it takes
// for every one of them to have a key of its own. The caller must call free.
func newOffsetMap(c MapConfig, from, to int64) (*offsetMap, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	load := min(c.LoadFactor, maxLoadFactor)
	slots := c.Bytes / int64(c.EntryBytes)
	if enough := math.Ceil(float64(to-from)/load) + spillSlots; enough < float64(slots) {
		slots = int64(enough)
	}
	m := &offsetMap{
		stride: c.EntryBytes / wordBytes, maxCode: math.MaxUint64,
		base: from, capacity: max(1, int64(float64(slots)*load)),
		hasher: hasher{binary.LittleEndian.Uint64(c.HashKey[:]), binary.LittleEndian.Uint64(c.HashKey[wordBytes:]), math.MaxUint64},
	}
	if c.EntryBytes == NarrowEntry {
		m.maxCode = math.MaxUint32
		m.lowMask = ^m.maxCode
	}
	words, free, err := allocateWords(int(slots) * m.stride)
	if err != nil {
		return nil, err
	}
	spill := min(spillSlots, slots-m.capacity)
	for slots >= 2*minSlots {
		slots = (slots + 1) / 2
	}
	m.words, m.free, m.homes = words[:int(slots)*m.stride], free, uint64(slots-spill)
	return m, nil
}

func (m *offsetMap) slots() int64 { return int64(len(m.words) / m.stride) }

func (m *offsetMap) bytes() int64 { return int64(len(m.words)) * wordBytes }

// home is the index of the first word of the slot where the search for d starts.
func (m *offsetMap) home(d digest) int {
	slot, _ := bits.Mul64(d.high, m.homes)
	return int(slot) * m.stride
}

// prefetch starts to load the slots that a search for d will visit, so that the
// cache misses overlap with the work on other records.
func (m *offsetMap) prefetch(d digest) {
	// Runs grow steeply as the table fills.
	entries := 3
	if used := int(m.keys) * m.stride; used > len(m.words)/4*3 {
		entries = 12
	} else if used > len(m.words)/2 {
		entries = 5
	}
	prefetchBytes(&m.words[m.home(d)], entries*m.stride*wordBytes)
}

func (m *offsetMap) code(at int) uint64 { return m.words[at+m.stride-1] & m.maxCode }

// search returns where d is, or where it belongs.
func (m *offsetMap) search(d digest) (at int, found bool) {
	for at = m.home(d); at < len(m.words) && m.code(at) != 0; at += m.stride {
		high := m.words[at]
		if high > d.high {
			break
		}
		if high == d.high && m.words[at+1]&m.lowMask == d.low {
			return at, true
		}
	}
	return at, false
}

// latest returns the offset last put for d, or -1.
func (m *offsetMap) latest(d digest) int64 { return m.offsetAt(m.search(d)) }

func (m *offsetMap) offsetAt(at int, found bool) int64 {
	if !found {
		return -1
	}
	return m.base + int64(m.code(at)-1)
}

// put records d's offset and returns the one it replaces, or -1. It refuses if
// there is no room for a new key or the offset is too far from the base.
func (m *offsetMap) put(d digest, offset int64) (replaced int64, ok bool) {
	code := uint64(offset-m.base) + 1
	if code > m.maxCode {
		return -1, false
	}
	at, found := m.search(d)
	for !found && !m.makeRoom(at) {
		if m.keys == m.capacity || !m.canGrow() {
			return -1, false
		}
		m.grow()
		at, _ = m.search(d)
	}
	replaced = m.offsetAt(at, found)
	m.words[at], m.words[at+1] = d.high, d.low
	last := &m.words[at+m.stride-1]
	*last = *last&^m.maxCode | code
	return replaced, true
}

// makeRoom moves the run of entries that starts at at by one slot, unless the
// table is as full as it should get at its present size.
func (m *offsetMap) makeRoom(at int) bool {
	if m.keys == m.capacity || m.canGrow() && float64(m.keys) >= growthLoad*float64(m.homes) {
		return false
	}
	end := at
	for end < len(m.words) && m.code(end) != 0 {
		end += m.stride
	}
	if end == len(m.words) {
		return false
	}
	copy(m.words[at+m.stride:], m.words[at:end])
	m.keys++
	return true
}

func (m *offsetMap) canGrow() bool { return len(m.words) < cap(m.words) }

// grow doubles the table with no second copy of it. The entries are packed
// against the new end and then dealt out to their new homes. No home is nearer
// to the end than it was, so no entry lands on one that is still to be dealt.
func (m *offsetMap) grow() {
	oldEnd, oldSlots := len(m.words), m.slots()
	m.words = m.words[:min(2*oldEnd, cap(m.words))]
	m.homes += uint64(m.slots() - oldSlots)
	clear(m.words[oldEnd:]) // A fresh page that is read before it is written faults twice.

	packed := len(m.words)
	for at := oldEnd - m.stride; at >= 0; at -= m.stride {
		if m.code(at) != 0 {
			packed -= m.stride
			m.move(at, packed)
		}
	}
	for next := 0; packed < len(m.words); packed += m.stride {
		at := max(next, m.home(digest{high: m.words[packed]}))
		m.move(packed, at)
		next = at + m.stride
	}
}

// move empties one slot into another, which may be the same.
func (m *offsetMap) move(from, to int) {
	w, last := m.words, m.stride-1
	high, low, code := w[from], w[from+1], w[from+last]
	w[from+last] = 0
	w[to], w[to+1], w[to+last] = high, low, code
}
