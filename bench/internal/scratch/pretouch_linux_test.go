package scratch

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

func TestPretouchedMemoryIsTouchedAndThenMostlyFreed(t *testing.T) {
	const size = 64 << 20
	self := process.Process{Pid: int32(os.Getpid())}
	usage := func() (touched, resident int64) {
		faults, faultsErr := self.PageFaults()
		memory, memoryErr := self.MemoryInfo()
		if faultsErr != nil || memoryErr != nil {
			t.Fatal(faultsErr, memoryErr)
		}
		return int64(faults.MinorFaults) * int64(os.Getpagesize()), int64(memory.RSS)
	}
	touchedBefore, residentBefore := usage()
	var p Pretouched
	defer p.Release()
	if err := p.touch(t.Context(), size); err != nil {
		t.Fatal(err)
	}
	if touched, resident := usage(); touched-touchedBefore < size || resident-residentBefore > size/2 {
		t.Errorf("of %d bytes, %d were touched and %d are still held", size, touched-touchedBefore, resident-residentBefore)
	}
}

func TestPretouchCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var p Pretouched
	defer p.Release()
	if err := p.touch(ctx, reclaimBytes); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyRunsTooSmallToHandBackCountAsTouched(t *testing.T) {
	const freeLists = "Node 0, zone    DMA32  3 0 0 0 0 0 0 0 0 2 752 \n" +
		"Node 0, zone   Normal  0 5 0 0 0 0 0 0 7 44 73 \n"
	if got, want := inBrokenRuns(freeLists, 4096), int64(3*4096+5*8192+7<<20); got != want {
		t.Errorf("got %d bytes, want %d", got, want)
	}
}
