// Package vfs is the few file operations a log needs. [OS] performs them on
// the real file system; [Mem] is a fake that injects errors and loses unsynced
// bytes as a power cut would.
package vfs

import (
	"errors"
	"io"
)

// ErrLocked means that a lock is held elsewhere.
var ErrLocked = errors.New("locked by another process")

// Mode says how a file is opened.
type Mode int8

const (
	// ReadOnly opens an existing file for reading.
	ReadOnly Mode = iota
	// ReadWrite opens an existing file for reading and writing.
	ReadWrite
	// Create makes a new, empty file. It unlinks any file of that name rather
	// than emptying it, so whoever has the old one open keeps its bytes.
	Create
)

// FS is a file system, safe for concurrent use. Creating, renaming or removing
// a name is durable only after SyncDir on its folder; until then a power cut
// may keep any subset of such changes.
type FS interface {
	Open(name string, mode Mode) (File, error)
	Stat(name string) (Info, error)
	// List returns the names in a folder, sorted.
	List(dir string) ([]string, error)
	Mkdir(dir string) error
	// Remove unlinks a file, or a folder and all it holds. A missing name is
	// not an error.
	Remove(name string) error
	// Rename atomically gives a file or folder a new name in the same folder.
	Rename(from, to string) error
	SyncDir(dir string) error
	// Lock takes an exclusive lock that ends with Close or with the process.
	Lock(name string) (io.Closer, error)
}

// Info describes a file or folder.
type Info struct {
	Size  int64
	IsDir bool
	// Modified changes when the file is written. Only equality is meaningful.
	Modified int64
}

// File is an open file. It allows one writer beside any number of readers, and
// no call at all once Close has begun.
type File interface {
	io.ReaderAt
	io.Closer
	// WriteAt writes the buffers end to end from a position, with one system
	// call where the platform allows.
	WriteAt(buffers [][]byte, position int64) error
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the file's bytes and size durable, but not its name.
	Sync() error
	// StartSync hints that a range will soon be synced. It does not wait.
	StartSync(position, length int64)
	// Map maps up to length bytes read-only. The file may be shorter and grow
	// into the mapping, which outlives Close.
	Map(length int) (Mapping, error)
	// Fd returns the descriptor, if the operating system knows this file.
	Fd() (fd int, ok bool)
}

// Mapping is a read-only view of a file.
type Mapping interface {
	// Bytes returns the first n bytes, which the file must hold.
	Bytes(n int) []byte
	io.Closer
}

// ReadFile returns the whole of a file.
func ReadFile(fsys FS, name string) ([]byte, error) {
	f, err := fsys.Open(name, ReadOnly)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	n, err := f.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// WriteFile creates a file that holds data, and syncs nothing.
func WriteFile(fsys FS, name string, data []byte) error {
	f, err := fsys.Open(name, Create)
	if err != nil {
		return err
	}
	if len(data) > 0 {
		err = f.WriteAt([][]byte{data}, 0)
	}
	return errors.Join(err, f.Close())
}
