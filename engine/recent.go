package engine

import "sort"

// recentLimit is the fewest batches that a busy log remembers.
const recentLimit = 1024

// A place is where a batch lies in its segment.
type place struct {
	last           int64 // offset
	position, size int32
}

func (p place) end() int64 { return int64(p.position) + int64(p.size) }

// recentBatches are the places of the active segment's last batches. They let
// followers and consumers that keep up read without a system call.
type recentBatches struct {
	from   int64 // every batch that ends at or above this offset is listed
	places []place
}

func (r *recentBatches) restart(from int64) { r.from, r.places = from, r.places[:0] }

func (r *recentBatches) add(places []place) {
	r.places = append(r.places, places...)
	if excess := len(r.places) - recentLimit; excess >= recentLimit {
		r.from = r.places[excess-1].last + 1
		r.places = r.places[:copy(r.places, r.places[excess:])]
	}
}

// between returns the batches whose last offsets lie in [offset, limit).
func (r *recentBatches) between(offset, limit int64) []place {
	below := func(offset int64) int {
		return sort.Search(len(r.places), func(i int) bool { return r.places[i].last >= offset })
	}
	return r.places[below(offset):below(limit)]
}

// fit counts the whole batches that maxBytes allows.
func fit(places []place, maxBytes int, atLeastOne bool) int {
	n := sort.Search(len(places), func(i int) bool { return places[i].end()-int64(places[0].position) > int64(maxBytes) })
	if atLeastOne && len(places) > 0 {
		return max(n, 1)
	}
	return n
}
