package verify

import (
	"slices"
	"sort"
)

// span is the numbers from first up to, but not including, end.
type span struct{ first, end int64 }

// set holds numbers as sorted spans that neither overlap nor touch, so its
// size depends on the number of gaps and not on the number of members.
type set []span

// add inserts s and returns how many of its numbers were already present.
func (t *set) add(s span) (present int64) {
	spans := *t
	if s.first >= s.end {
		return 0
	}
	if last := len(spans) - 1; last >= 0 && spans[last].end == s.first {
		spans[last].end = s.end
		return 0
	}
	from := sort.Search(len(spans), func(i int) bool { return spans[i].end >= s.first })
	to, merged := from, s
	for ; to < len(spans) && spans[to].first <= s.end; to++ {
		present += overlap(spans[to], s)
		merged = span{min(merged.first, spans[to].first), max(merged.end, spans[to].end)}
	}
	*t = slices.Replace(spans, from, to, merged)
	return present
}

func overlap(a, b span) int64 {
	return max(0, min(a.end, b.end)-max(a.first, b.first))
}

func (t set) size() (n int64) {
	for _, s := range t {
		n += s.end - s.first
	}
	return n
}

// end is one more than the greatest member, or 0.
func (t set) end() int64 {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].end
}

// without counts the members of t that other lacks.
func (t set) without(other set) int64 {
	n := t.size()
	for len(t) > 0 && len(other) > 0 {
		n -= overlap(t[0], other[0])
		if t[0].end < other[0].end {
			t = t[1:]
		} else {
			other = other[1:]
		}
	}
	return n
}
