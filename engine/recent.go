package engine

import "sort"

// recentLimit is the fewest batches that a busy log remembers.
const recentLimit = 1024

// A batch is fresh for freshMillis at least, and for twice that at most.
const freshMillis = 1000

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
	spells [2]spell // the present one, and the one before
}

// A spell says that no batch from an offset on was written before a time.
type spell struct{ from, began int64 }

func (r *recentBatches) restart(from int64) { *r = recentBatches{from: from, places: r.places[:0]} }

// fresh reports whether a batch was written a moment ago. Being among the last
// is not enough: those of a quiet log may have left the page cache long since.
func (r *recentBatches) fresh(p place, now int64) bool {
	for _, s := range r.spells {
		if p.last >= s.from && now-s.began < 2*freshMillis {
			return true
		}
	}
	return false
}

func (r *recentBatches) add(places []place, now int64) {
	if now-r.spells[0].began >= freshMillis {
		r.spells = [2]spell{{from: places[0].last, began: now}, r.spells[0]}
	}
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
