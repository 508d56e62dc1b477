package vfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// Op names an operation of the fake file system.
type Op string

// The operations that a [Fault] sees.
const (
	OpOpen     Op = "open"
	OpRead     Op = "read" // also Stat and List
	OpCreate   Op = "create"
	OpWrite    Op = "write"
	OpTruncate Op = "truncate"
	OpSync     Op = "sync"
	OpMkdir    Op = "mkdir"
	OpRemove   Op = "remove"
	OpRename   Op = "rename"
	OpSyncDir  Op = "syncdir"
)

// A Fault is called before every operation, with no lock held: it may block, or
// take a [Mem.Crash]. An error fails the operation. A failed write stores half
// of its bytes, as on a full disk.
type Fault func(op Op, name string) error

// Mem is a file system in memory that knows what has been synced.
type Mem struct {
	fault atomic.Pointer[Fault]

	mu        sync.Mutex
	root      *node
	locks     map[string]bool
	writes    int64 // the clock behind Info.Modified
	openFiles int
}

// A node is a file or, if entries is not nil, a folder.
type node struct {
	// Bytes are never changed in place, so these slices, mappings and copies
	// of the file system can share them.
	data, synced []byte
	untruncated  []byte // the data before an unsynced truncation
	dirty        bool
	modified     int64

	entries map[string]*node
	changes []change // to entries, since the folder was synced
}

// A change sets a name (to nil for a removal) and, if it is a rename, drops
// another in the same step.
type change struct {
	name, dropped string
	node, was     *node
}

// NewMem returns an empty file system.
func NewMem() *Mem { return &Mem{root: newFolder()} }

func newFolder() *node { return &node{entries: map[string]*node{}} }

// SetFault installs a fault, or removes it if nil.
func (m *Mem) SetFault(fault Fault) { m.fault.Store(&fault) }

// OpenFiles counts the files and mappings that are not yet closed.
func (m *Mem) OpenFiles() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.openFiles
}

func (m *Mem) inject(op Op, name string) error {
	if fault := m.fault.Load(); fault != nil && *fault != nil {
		return pathError(string(op), name, (*fault)(op, name))
	}
	return nil
}

// do runs an operation under the lock, unless the fault refuses it.
func (m *Mem) do(op Op, name string, run func() error) error {
	if err := m.inject(op, name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return pathError(string(op), name, run())
}

// doIn runs an operation on the folder that holds name.
func (m *Mem) doIn(op Op, name string, run func(folder *node, base string) error) error {
	return m.do(op, name, func() error {
		dir, base := path.Split(strings.TrimSuffix(name, "/"))
		folder := m.find(dir)
		if folder == nil || folder.entries == nil {
			return fs.ErrNotExist
		}
		return run(folder, base)
	})
}

// doOn runs an operation on a file or folder that must exist.
func (m *Mem) doOn(op Op, name string, run func(*node) error) error {
	return m.do(op, name, func() error {
		if n := m.find(name); n != nil {
			return run(n)
		}
		return fs.ErrNotExist
	})
}

func (m *Mem) find(name string) *node {
	n := m.root
	for part := range strings.SplitSeq(name, "/") {
		if n != nil && part != "" && part != "." {
			n = n.entries[part]
		}
	}
	return n
}

func (n *node) record(c change) {
	c.was = n.entries[c.name]
	n.changes = append(n.changes, c)
	c.apply(n.entries)
}

func (c change) apply(entries map[string]*node) {
	if entries[c.dropped] == c.node {
		delete(entries, c.dropped)
	}
	setEntry(entries, c.name, c.node)
}

func (c change) undo(entries map[string]*node) {
	setEntry(entries, c.name, c.was)
	if c.dropped != "" {
		entries[c.dropped] = c.node
	}
}

func setEntry(entries map[string]*node, name string, n *node) {
	if n == nil {
		delete(entries, name)
	} else {
		entries[name] = n
	}
}

// Open implements [FS].
func (m *Mem) Open(name string, mode Mode) (File, error) {
	op := OpOpen
	if mode == Create {
		op = OpCreate
	}
	var file File
	err := m.doIn(op, name, func(folder *node, base string) error {
		n := folder.entries[base]
		switch {
		case n != nil && n.entries != nil:
			return syscall.EISDIR
		case mode == Create:
			if n != nil {
				folder.record(change{name: base})
			}
			n = &node{}
			folder.record(change{name: base, node: n})
		case n == nil:
			return fs.ErrNotExist
		}
		m.openFiles++
		file = &memFile{mem: m, node: n, name: name, writable: mode != ReadOnly}
		return nil
	})
	return file, err
}

// Stat implements [FS].
func (m *Mem) Stat(name string) (info Info, err error) {
	err = m.doOn(OpRead, name, func(n *node) error {
		info = Info{Size: int64(len(n.data)), IsDir: n.entries != nil, Modified: n.modified}
		return nil
	})
	return info, err
}

// List implements [FS].
func (m *Mem) List(dir string) (names []string, err error) {
	err = m.doOn(OpRead, dir, func(n *node) error {
		if n.entries == nil {
			return syscall.ENOTDIR
		}
		names = n.names()
		return nil
	})
	return names, err
}

func (n *node) names() []string {
	names := slices.AppendSeq(make([]string, 0, len(n.entries)), maps.Keys(n.entries))
	slices.Sort(names)
	return names
}

// Mkdir implements [FS].
func (m *Mem) Mkdir(dir string) error {
	return m.doIn(OpMkdir, dir, func(folder *node, base string) error {
		if m.find(dir) != nil {
			return fs.ErrExist
		}
		folder.record(change{name: base, node: newFolder()})
		return nil
	})
}

// Remove implements [FS].
func (m *Mem) Remove(name string) error {
	err := m.doIn(OpRemove, name, func(folder *node, base string) error {
		if folder.entries[base] != nil {
			folder.record(change{name: base})
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Rename implements [FS].
func (m *Mem) Rename(from, to string) error {
	return m.doIn(OpRename, from, func(folder *node, base string) error {
		dir, target := path.Split(to)
		if m.find(dir) != folder {
			return syscall.EXDEV
		}
		if folder.entries[base] == nil {
			return fs.ErrNotExist
		}
		folder.record(change{name: target, dropped: base, node: folder.entries[base]})
		return nil
	})
}

// SyncDir implements [FS].
func (m *Mem) SyncDir(dir string) error {
	return m.doOn(OpSyncDir, dir, func(n *node) error {
		n.changes = nil
		return nil
	})
}

// Lock implements [FS].
func (m *Mem) Lock(name string) (io.Closer, error) {
	name = path.Clean(name)
	err := m.do(OpOpen, name, func() error {
		if m.locks[name] {
			return ErrLocked
		}
		if m.locks == nil {
			m.locks = map[string]bool{}
		}
		m.locks[name] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return memLock{m, name}, nil
}

type memLock struct {
	mem  *Mem
	name string
}

func (l memLock) Close() error {
	l.mem.mu.Lock()
	defer l.mem.mu.Unlock()
	delete(l.mem.locks, l.name)
	return nil
}
