package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxVectors is the kernel's limit on the buffers of one call.
const maxVectors = 1024

func (f *osFile) writeSome(first []byte, rest [][]byte, position int64) (int, error) {
	f.vectors = append(f.vectors[:0], vector(first))
	for _, buffer := range rest[:min(len(rest), maxVectors-1)] {
		f.vectors = append(f.vectors, vector(buffer))
	}
	defer clear(f.vectors)
	return pwritev(f.fd, f.vectors, position)
}

func vector(buffer []byte) unix.Iovec {
	v := unix.Iovec{Base: unsafe.SliceData(buffer)}
	v.SetLen(len(buffer))
	return v
}

func syncData(fd int) error { return unix.Fdatasync(fd) }

func (f *osFile) StartSync(position, length int64) {
	// A failure to write back is reported by the Sync that follows.
	_ = unix.SyncFileRange(f.fd, position, length, unix.SYNC_FILE_RANGE_WRITE)
}

const errNoAttribute = unix.ENODATA
