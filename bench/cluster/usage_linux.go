package cluster

import (
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// cpuTime reads a process's CPU clock, which counts nanoseconds where /proc
// counts 10 ms ticks. The clock's id is that of clock_getcpuclockid(3).
func cpuTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var now unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now)
	return time.Duration(now.Nano()), err
}

// privateMemory is a process's resident memory less the files that it has mapped.
func privateMemory(pid int) (uint64, error) {
	memory, err := (&ps.Process{Pid: int32(pid)}).MemoryInfoEx()
	if err != nil {
		return 0, err
	}
	return memory.RSS - memory.Shared, nil
}
