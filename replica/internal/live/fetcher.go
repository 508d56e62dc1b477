package live

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// Fetcher is the follower's end of the connection to one leader, for all the
// partitions that this broker follows there. Calls of Request must not overlap,
// and their requests must be sent in order.
type Fetcher struct {
	manager *Manager
	leader  int32
	wake    Signal

	mu sync.Mutex
	// followed maps each partition to whether it is in moved.
	followed map[*Partition]bool
	moved    []*Partition // The leader has yet to hear where they stand.
	taken    []*Partition // Scratch for Request.
}

func newFetcher(m *Manager, leader int32) *Fetcher {
	return &Fetcher{manager: m, leader: leader, wake: make(Signal, 1), followed: map[*Partition]bool{}}
}

// Leader is the broker that the fetcher follows.
func (f *Fetcher) Leader() int32 { return f.leader }

// Moved reports whether there is something to tell the leader without waiting
// for its next reply.
func (f *Fetcher) Moved() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.moved) > 0
}

// Restart makes the next request list every partition, as a new connection needs.
func (f *Fetcher) Restart() {
	f.mu.Lock()
	f.moved = slices.SortedFunc(maps.Keys(f.followed), func(a, b *Partition) int {
		return cmp.Or(cmp.Compare(a.id.Topic, b.id.Topic), cmp.Compare(a.id.Index, b.id.Index))
	})
	for _, p := range f.moved {
		f.followed[p] = true
	}
	f.mu.Unlock()
	f.signal()
}

// Request fills req with the positions that have moved. It first makes any sync
// that flush.messages owes, because a position is an acknowledgement.
func (f *Fetcher) Request(req *FetchRequest) {
	// While metadata is half applied, a reply could find no partition to go to.
	f.manager.applying.RLock()
	view, moved := f.manager.View(), f.takeMoved()
	*req = FetchRequest{
		Follower: view.Config.NodeID, BrokerEpoch: view.brokerEpoch, MetadataVersion: view.Image.Version,
		Positions: req.Positions[:0],
	}
	for _, p := range moved {
		if position, ok := p.position(f); ok {
			req.Positions = append(req.Positions, position)
		}
	}
	f.manager.applying.RUnlock()
	for _, p := range moved {
		if p.syncIfDue() != nil {
			req.Positions = slices.DeleteFunc(req.Positions, func(at Position) bool { return at.Key == p.key })
			p.stuck.Store(true)
		}
	}
}

// Apply takes a reply. The leader sends no other until the next request.
func (f *Fetcher) Apply(entries []Entry) {
	view := f.manager.View()
	for i := range entries {
		if p := view.byKey(entries[i].Key); p != nil {
			p.follow(f, &entries[i])
		}
	}
}

func (f *Fetcher) takeMoved() []*Partition {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.taken, f.moved = f.moved, emptied(f.taken)
	f.taken = slices.DeleteFunc(f.taken, func(p *Partition) bool {
		moved := f.followed[p]
		if moved {
			f.followed[p] = false
		}
		return !moved
	})
	return f.taken
}

// report puts p into the next request, and starts following it if need be.
func (f *Fetcher) report(p *Partition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.followed[p] {
		f.followed[p] = true
		f.moved = append(f.moved, p)
	}
}

func (f *Fetcher) remove(p *Partition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.followed, p); len(f.followed) == 0 {
		f.moved = nil
	}
}

func (f *Fetcher) idle() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.followed) == 0
}

// signal wakes the goroutine that runs the connection.
func (f *Fetcher) signal() { f.wake.Changed() }
