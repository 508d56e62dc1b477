package bench

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/highwater-log/highwater/bench/internal/scratch"
)

// pretouch prepares the memory that the plan asks for, but at most half of what is available.
func (r *runner) pretouch() (release func(), err error) {
	var bytes int64
	for _, c := range r.plan.Configs {
		bytes = max(bytes, c.Pretouch)
	}
	if bytes > 0 {
		memory, err := mem.VirtualMemory()
		if err != nil {
			return nil, fmt.Errorf("pretouch: %w", err)
		}
		bytes = min(bytes, int64(memory.Available/2))
		r.say(fmt.Sprintf("Touching %s of free memory.", humanize.Bytes(uint64(bytes))))
	}
	return scratch.Pretouch(bytes)
}
