package vfs

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// syncedAttribute is the extended attribute that holds a file's synced length,
// in decimal. Being part of the file, it follows a rename and goes with a removal.
const syncedAttribute = "user.highwater.synced"

// Journaled returns [OS], except that each file it writes records how many of its
// bytes are synced, in the extended attribute user.highwater.synced. Once the
// process is dead, cutting every file to that length leaves what a power cut
// might. A file without the attribute counts as synced.
func Journaled() FS { return &journaledFS{} }

type journaledFS struct {
	osFS
	// cutting keeps a truncation from falling between a sync and its record.
	cutting   sync.RWMutex
	recording sync.Mutex
}

func (j *journaledFS) Open(name string, mode Mode) (File, error) {
	opened, err := j.osFS.Open(name, mode)
	if err != nil {
		return nil, err
	}
	f := journaledFile{opened.(*osFile), j}
	if mode == ReadOnly {
		return f, nil
	}
	// A record from an earlier process stands: its unsynced bytes are still only in memory.
	if err := f.record(func(synced int64) int64 { return synced }); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

type journaledFile struct {
	*osFile
	fs *journaledFS
}

func (f journaledFile) Sync() error {
	f.fs.cutting.RLock()
	defer f.fs.cutting.RUnlock()
	size, err := f.Size() // What is appended meanwhile may miss this sync.
	if err == nil {
		err = f.osFile.Sync()
	}
	if err != nil {
		return err
	}
	return f.record(func(synced int64) int64 { return max(synced, size) })
}

func (f journaledFile) Truncate(size int64) error {
	f.fs.cutting.Lock()
	defer f.fs.cutting.Unlock()
	if err := f.record(func(synced int64) int64 { return min(synced, size) }); err != nil {
		return err
	}
	return f.osFile.Truncate(size)
}

// record replaces the synced length, which is the whole file if none is recorded.
func (f journaledFile) record(update func(synced int64) int64) error {
	f.fs.recording.Lock()
	defer f.fs.recording.Unlock()
	var text [20]byte
	var synced int64
	n, err := unix.Fgetxattr(f.fd, syncedAttribute, text[:])
	if err == nil {
		synced, err = strconv.ParseInt(string(text[:n]), 10, 64)
	} else if errors.Is(err, errNoAttribute) {
		synced, err = f.Size()
	}
	if err == nil {
		err = unix.Fsetxattr(f.fd, syncedAttribute, strconv.AppendInt(text[:0], update(synced), 10), 0)
	}
	if errors.Is(err, unix.ENOTSUP) {
		err = fmt.Errorf("%w (this needs a file system with extended attributes)", err)
	}
	return pathError("record the synced length of", f.name, err)
}
