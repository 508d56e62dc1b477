package cluster

import (
	"time"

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
