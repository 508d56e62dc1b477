package scratch

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// CanEvict says whether Evict works on this system.
const CanEvict = true

// Evict drops a file from the page cache, which needs no privilege. Only clean
// pages can be dropped, so it syncs the file first.
func Evict(path string) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) { // its owner has just deleted it
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); err != nil {
		return err
	}
	return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}
