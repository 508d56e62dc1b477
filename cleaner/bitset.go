package cleaner

import "math/bits"

const wordBits = 64

// bitset is a set of small numbers that grows as they are added.
type bitset []uint64

func (s *bitset) add(i int64) {
	for int64(len(*s)) <= i/wordBits {
		*s = append(*s, 0)
	}
	(*s)[i/wordBits] |= 1 << (uint64(i) % wordBits)
}

func (s bitset) remove(i int64) {
	if word := uint64(i) / wordBits; word < uint64(len(s)) {
		s[word] &^= 1 << (uint64(i) % wordBits)
	}
}

func (s bitset) has(i int64) bool {
	word := uint64(i) / wordBits
	return word < uint64(len(s)) && s[word]&(1<<(uint64(i)%wordBits)) != 0
}

// count returns how many members lie in [from, to).
func (s bitset) count(from, to int64) (n int) {
	for to = min(to, int64(len(s))*wordBits); from < to; {
		shift := from % wordBits
		width := min(wordBits-shift, to-from)
		n += bits.OnesCount64(s[from/wordBits] >> shift << (wordBits - width))
		from += width
	}
	return n
}
