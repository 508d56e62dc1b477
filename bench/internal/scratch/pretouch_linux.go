package scratch

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// reclaimBytes is the least run of free memory that a guest hands back to its host.
const reclaimBytes = 2 << 20

// Pretouch makes that much free memory as quick to use as it is without a
// hypervisor, until release. It touches the memory and frees it again, but for a
// page in every reclaimBytes. The kernel hands out such broken runs first.
func Pretouch(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes < reclaimBytes {
		return func() {}, nil
	}
	memory, err := unix.Mmap(-1, 0, int(bytes-bytes%reclaimBytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("pretouch: %w", err)
	}
	// A huge page would not be freed in part. Where the kernel has none, this fails.
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE)
	page := os.Getpagesize()
	release = func() { _ = unix.Munmap(memory) }
	for at := 0; at < len(memory); at += page {
		if at%reclaimBytes == 0 && ctx.Err() != nil {
			release()
			return nil, ctx.Err()
		}
		memory[at] = 1
	}
	for at := 0; at < len(memory); at += reclaimBytes {
		if err := unix.Madvise(memory[at+page:at+reclaimBytes], unix.MADV_DONTNEED); err != nil {
			release()
			return nil, fmt.Errorf("pretouch: %w", err)
		}
	}
	return release, nil
}
