package bench

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/highwater-log/highwater/bench/internal/scratch"
)

// containerLimitFile holds a container's memory limit, or "max".
const containerLimitFile = "/sys/fs/cgroup/memory.max"

// pretouch prepares the memory that the plan asks for, but at most half of what is available.
func (r *runner) pretouch(ctx context.Context) (release func(), err error) {
	var bytes int64
	for _, c := range r.plan.Configs {
		bytes = max(bytes, c.Pretouch)
	}
	if bytes > 0 {
		memory, err := mem.VirtualMemory()
		if err != nil {
			return nil, fmt.Errorf("pretouch: %w", err)
		}
		bytes = min(bytes, int64(withinLimit(memory.Available, containerLimitFile)/2))
		r.say(fmt.Sprintf("Touching %s of free memory.", humanize.Bytes(uint64(bytes))))
	}
	return scratch.Pretouch(ctx, bytes)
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
