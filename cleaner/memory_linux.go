package cleaner

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageBytes = 2 << 20

// allocateWords returns zeroed words. A large table lives outside the Go heap,
// where it would double the collector's target and linger after its pass, and
// takes memory only as its pages are touched.
func allocateWords(n int) (words []uint64, free func(), err error) {
	if n*wordBytes < hugePageBytes {
		return make([]uint64, n), func() {}, nil
	}
	memory, err := unix.Mmap(-1, 0, n*wordBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, nil, fmt.Errorf("allocating %d bytes: %w", n*wordBytes, err)
	}
	// Only advice: without huge pages every probe also misses the TLB.
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE)
	words = unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(memory))), n)
	return words, func() { _ = unix.Munmap(memory) }, nil
}
