//go:build !linux

package cluster

import (
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
)

func cpuTime(pid int) (time.Duration, error) {
	times, err := (&ps.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0, err
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), nil
}

// privateMemory is a process's resident memory, in which only Linux tells mapped files apart.
func privateMemory(pid int) (uint64, error) {
	memory, err := (&ps.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0, err
	}
	return memory.RSS, nil
}
