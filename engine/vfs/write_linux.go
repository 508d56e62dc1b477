package vfs

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A write into the page cache takes microseconds, less than the scheduler spends
// on waking its monitor thread to watch over it. So writes keep their processor,
// until one is slow: then they give it up for a while, as blocking calls should.
const (
	slowWrite    = 50 * time.Millisecond
	cautiousSpan = 10 * time.Second
)

// caution remembers, for all files, until when writes are expected to block.
type caution struct{ until atomic.Int64 }

func (c *caution) applies(now time.Duration) bool { return int64(now) < c.until.Load() }

func (c *caution) observe(began, ended time.Duration) {
	if ended-began >= slowWrite {
		c.until.Store(int64(ended + cautiousSpan))
	}
}

var (
	writeCaution caution
	origin       = time.Now()
)

// pwritev, unlike unix.Pwritev, allocates nothing for any number of buffers.
func pwritev(fd int, vectors []unix.Iovec, position int64) (int, error) {
	var (
		n     uintptr
		errno unix.Errno
	)
	began, count, low, high := time.Since(origin), uintptr(len(vectors)), uintptr(position), uintptr(position>>32)
	if writeCaution.applies(began) {
		n, _, errno = unix.Syscall6(unix.SYS_PWRITEV, uintptr(fd), uintptr(unsafe.Pointer(&vectors[0])), count, low, high, 0)
	} else {
		n, _, errno = unix.RawSyscall6(unix.SYS_PWRITEV, uintptr(fd), uintptr(unsafe.Pointer(&vectors[0])), count, low, high, 0)
	}
	writeCaution.observe(began, time.Since(origin))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
