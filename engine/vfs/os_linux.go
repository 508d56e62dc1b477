package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxVectors is the kernel's limit on the buffers of one call.
const maxVectors = 1024

// writeSome makes the call itself because unix.Pwritev allocates for more than
// a handful of buffers.
func (f *osFile) writeSome(first []byte, rest [][]byte, position int64) (int, error) {
	if len(rest) == 0 {
		return unix.Pwrite(f.fd, first, position)
	}
	f.vectors = append(f.vectors[:0], vector(first))
	for _, buffer := range rest[:min(len(rest), maxVectors-1)] {
		f.vectors = append(f.vectors, vector(buffer))
	}
	n, _, errno := unix.Syscall6(unix.SYS_PWRITEV, uintptr(f.fd),
		uintptr(unsafe.Pointer(&f.vectors[0])), uintptr(len(f.vectors)),
		uintptr(position), uintptr(position>>32), 0)
	clear(f.vectors)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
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

func (f *osFile) Evict(position, length int64) {
	_ = unix.Fadvise(f.fd, position, length, unix.FADV_DONTNEED) // Only advice.
}

const errNoAttribute = unix.ENODATA
