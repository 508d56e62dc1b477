package scratch

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// reclaimBytes is the least run of free memory that a guest hands back to its host.
const reclaimBytes = 2 << 20

// Pretouched makes free memory as quick to use as it is without a hypervisor.
// It touches the memory and frees it again, but for a page in every
// reclaimBytes. The kernel hands out such broken runs first.
type Pretouched struct{ memory []byte }

// Ensure touches that much memory, unless nearly as much still lies in broken
// runs. They last until something compacts the machine's memory.
func (p *Pretouched) Ensure(ctx context.Context, bytes int64) error {
	freeLists, _ := os.ReadFile("/proc/buddyinfo") // Without it, nothing counts as ready.
	if bytes < reclaimBytes || inBrokenRuns(string(freeLists), os.Getpagesize()) >= bytes/5*4 {
		return nil
	}
	p.Release()
	if err := p.touch(ctx, bytes); err != nil {
		p.Release()
		return fmt.Errorf("pretouch: %w", err)
	}
	return nil
}

// Release frees the pages that keep the runs broken.
func (p *Pretouched) Release() {
	_ = unix.Munmap(p.memory) // It fails only if there is none.
	p.memory = nil
}

func (p *Pretouched) touch(ctx context.Context, bytes int64) (err error) {
	p.memory, err = unix.Mmap(-1, 0, int(bytes-bytes%reclaimBytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}
	// A huge page would not be freed in part. Where the kernel has none, this fails.
	_ = unix.Madvise(p.memory, unix.MADV_NOHUGEPAGE)
	page := os.Getpagesize()
	for at := 0; at < len(p.memory); at += page {
		if at%reclaimBytes == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		p.memory[at] = 1
	}
	for at := 0; at < len(p.memory); at += reclaimBytes {
		if err := unix.Madvise(p.memory[at+page:at+reclaimBytes], unix.MADV_DONTNEED); err != nil {
			return err
		}
	}
	return nil
}

// inBrokenRuns sums the free memory in runs below reclaimBytes. After its four
// words of heading, a line of freeLists counts the runs of 1, 2, 4... pages.
func inBrokenRuns(freeLists string, pageBytes int) (bytes int64) {
	for line := range strings.Lines(freeLists) {
		fields := strings.Fields(line)
		for i, run := 4, int64(pageBytes); i < len(fields) && run < reclaimBytes; i, run = i+1, run*2 {
			count, _ := strconv.ParseInt(fields[i], 10, 64)
			bytes += count * run
		}
	}
	return bytes
}
