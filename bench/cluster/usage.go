package cluster

import (
	"fmt"

	ps "github.com/shirou/gopsutil/v4/process"
)

// Descriptors returns how many files and sockets the running nodes have open.
func (c *Cluster) Descriptors() (total int, err error) {
	for _, p := range c.allRunning() {
		open, err := (&ps.Process{Pid: int32(p.pid)}).NumFDs()
		if err != nil {
			return 0, fmt.Errorf("descriptors of node %d: %w", p.node.ID, err)
		}
		total += int(open)
	}
	return total, nil
}

// DiskBytes returns what the running nodes have had read from the disk, and what
// they have changed in the page cache, which the system then owes to the disk.
func (c *Cluster) DiskBytes() (read, written uint64, err error) {
	for _, p := range c.allRunning() {
		counted, err := (&ps.Process{Pid: int32(p.pid)}).IOCounters()
		if err != nil {
			return 0, 0, fmt.Errorf("disk traffic of node %d: %w", p.node.ID, err)
		}
		read, written = read+counted.DiskReadBytes, written+counted.DiskWriteBytes
	}
	return read, written, nil
}
