package vfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// blockSize is the unit in which unsynced bytes are lost. It is far below a
// real sector, so that files of a few hundred bytes get holes too.
const blockSize = 64

// Kill returns a copy of the file system as a killed process leaves it: nothing
// is lost, what was unsynced is still unsynced, and locks are released.
func (m *Mem) Kill() *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Mem{root: m.root.clone(map[*node]*node{}), writes: m.writes}
}

func (n *node) clone(clones map[*node]*node) *node {
	if n == nil || clones[n] != nil {
		return clones[n]
	}
	c := *n
	clones[n] = &c
	c.data = slices.Clip(n.data)
	c.entries, c.changes = maps.Clone(n.entries), slices.Clone(n.changes)
	for name, entry := range c.entries {
		c.entries[name] = entry.clone(clones)
	}
	for i := range c.changes {
		change := &c.changes[i]
		change.node, change.was = change.node.clone(clones), change.was.clone(clones)
	}
	return &c
}

// Crash returns a copy of the file system as a power cut leaves it. What was
// synced survives. The seed decides, each on its own, the fate of every
// unsynced block, size and change to a folder.
func (m *Mem) Crash(seed uint64) *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	random := rand.New(rand.NewPCG(seed, 0))
	cut := powerCut{random: random, survival: [...]float64{0, 0.5, 0.75, 0.9}[random.IntN(4)]}
	return &Mem{root: cut.leave(m.root), writes: m.writes}
}

type powerCut struct {
	random   *rand.Rand
	survival float64 // the chance that an unsynced change is on disk
}

func (c powerCut) survives() bool { return c.random.Float64() < c.survival }

func (c powerCut) leave(n *node) *node {
	if n.entries == nil {
		data := slices.Clip(c.leaveData(n))
		return &node{data: data, synced: data, modified: n.modified}
	}
	folder := &node{entries: maps.Clone(n.entries)}
	for _, change := range slices.Backward(n.changes) {
		change.undo(folder.entries)
	}
	for _, change := range n.changes {
		if c.survives() {
			change.apply(folder.entries)
		}
	}
	for _, name := range folder.names() {
		folder.entries[name] = c.leave(folder.entries[name])
	}
	return folder
}

func (c powerCut) leaveData(n *node) []byte {
	if !n.dirty {
		return n.data
	}
	if !c.survives() {
		return n.synced
	}
	latest := n.data
	if n.untruncated != nil && !c.survives() {
		latest = n.untruncated
	}
	if grown := len(latest) - len(n.synced); grown > 0 && !c.survives() {
		latest = latest[:len(n.synced)+c.random.IntN(grown)]
	}
	if c.survives() {
		return latest
	}
	data := make([]byte, len(latest))
	copy(data, n.synced)
	for from := 0; from < len(data); from += blockSize {
		if c.survives() {
			copy(data[from:], latest[from:min(from+blockSize, len(latest))])
		}
	}
	return data
}
