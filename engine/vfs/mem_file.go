package vfs

import (
	"io"
	"io/fs"
	"slices"
)

type memFile struct {
	mem      *Mem
	node     *node
	name     string
	writable bool
	closed   bool
}

func (f *memFile) do(op Op, run func(n *node) error) error {
	return f.mem.do(op, f.name, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return run(f.node)
	})
}

func (f *memFile) ReadAt(p []byte, position int64) (read int, err error) {
	err = f.do(OpRead, func(n *node) error {
		read = copy(p, n.data[min(position, int64(len(n.data))):])
		return nil
	})
	if err == nil && read < len(p) {
		err = io.EOF
	}
	return read, err
}

func (f *memFile) WriteAt(buffers [][]byte, position int64) error {
	injected := f.mem.inject(OpWrite, f.name)
	if injected != nil {
		all := slices.Concat(buffers...)
		buffers = [][]byte{all[:len(all)/2]}
	}
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	if err := f.touch(); err != nil {
		return pathError("write", f.name, err)
	}
	n := f.node
	if int(position) != len(n.data) {
		written := slices.Concat(buffers...)
		data := make([]byte, max(len(n.data), int(position)+len(written)))
		copy(data, n.data)
		copy(data[position:], written)
		n.data = data
		return injected
	}
	for _, buffer := range buffers {
		n.data = append(n.data, buffer...)
	}
	return injected
}

// touch notes that the file is about to change.
func (f *memFile) touch() error {
	if f.closed {
		return fs.ErrClosed
	}
	if !f.writable {
		return fs.ErrPermission
	}
	f.mem.writes++
	f.node.modified, f.node.dirty = f.mem.writes, true
	return nil
}

func (f *memFile) Size() (size int64, err error) {
	err = f.do(OpRead, func(n *node) error {
		size = int64(len(n.data))
		return nil
	})
	return size, err
}

func (f *memFile) Truncate(size int64) error {
	return f.do(OpTruncate, func(n *node) error {
		if err := f.touch(); err != nil {
			return err
		}
		if missing := int(size) - len(n.data); missing > 0 {
			n.data = append(n.data, make([]byte, missing)...)
			return nil
		}
		if n.untruncated == nil {
			n.untruncated = n.data
		}
		n.data = n.data[:size:size]
		return nil
	})
}

func (f *memFile) Sync() error {
	return f.do(OpSync, func(n *node) error {
		n.synced, n.untruncated, n.dirty = n.data, nil, false
		return nil
	})
}

func (f *memFile) StartSync(_, _ int64) {}

func (f *memFile) Map(int) (Mapping, error) {
	var mapping Mapping
	err := f.do(OpOpen, func(n *node) error {
		f.mem.openFiles++
		mapping = &memFile{mem: f.mem, node: n, name: f.name}
		return nil
	})
	return mapping, err
}

// Bytes panics where a real mapping would raise a signal.
func (f *memFile) Bytes(n int) []byte {
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	if f.closed {
		panic("vfs: use of a closed mapping of " + f.name)
	}
	return slices.Clip(f.node.data)[:n]
}

func (f *memFile) Fd() (int, bool) { return -1, false }

func (f *memFile) Close() error {
	f.mem.mu.Lock()
	defer f.mem.mu.Unlock()
	if f.closed {
		return pathError("close", f.name, fs.ErrClosed)
	}
	f.closed = true
	f.mem.openFiles--
	return nil
}
