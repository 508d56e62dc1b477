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
	release, err := Pretouch(t.Context(), size)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	if touched, resident := usage(); touched-touchedBefore < size || resident-residentBefore > size/2 {
		t.Errorf("of %d bytes, %d were touched and %d are still held", size, touched-touchedBefore, resident-residentBefore)
	}
}

func TestPretouchCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Pretouch(ctx, reclaimBytes); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
