package bench

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
)

// containerLimitFile holds a container's memory limit, or "max".
const containerLimitFile = "/sys/fs/cgroup/memory.max"

// pretouch prepares memory for a trial, but at most half of what is available.
func (r *runner) pretouch(ctx context.Context, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	memory, err := mem.VirtualMemory()
	if err != nil {
		return fmt.Errorf("pretouch: %w", err)
	}
	return r.memory.Ensure(ctx, min(bytes, int64(withinLimit(memory.Available, containerLimitFile)/2)))
}

// withinLimit is needed because a container is told its host's free memory, and
// is killed for touching more than its own.
func withinLimit(available uint64, limitFile string) uint64 {
	text, _ := os.ReadFile(limitFile) // Outside a container there is none.
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return min(available, limit)
	}
	return available
}
