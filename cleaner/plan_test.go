package cleaner

import (
	"math"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine"
)

func TestNeedCountsOnlyCleanableBytes(t *testing.T) {
	const now = 10_000
	segments := []engine.Segment{
		{Base: 0, End: 10, Size: 100, FirstTimestamp: 1000, MaxTimestamp: 9999},
		{Base: 10, End: 20, Size: 100, FirstTimestamp: 3000, MaxTimestamp: 4000},
		{Base: 20, End: 30, Size: 200, FirstTimestamp: 5000, MaxTimestamp: now + 1},
	}
	for name, c := range map[string]struct {
		firstDirty, highWatermark int64
		policy                    Policy
		want                      need
	}{
		"above the ratio":       {10, 30, Policy{MinDirtyRatio: 0.7}, need{0.75, true}},
		"at the ratio":          {10, 30, Policy{MinDirtyRatio: 0.75}, need{0.75, false}},
		"partly dirty segment":  {19, 30, Policy{}, need{0.75, true}},
		"uncommitted segment":   {10, 29, Policy{}, need{0.5, true}},
		"nothing committed":     {0, 0, Policy{}, need{}},
		"nothing dirty":         {30, 30, Policy{MaxLag: time.Millisecond}, need{}},
		"old enough":            {10, 30, Policy{MinLag: 6 * time.Second}, need{0.5, true}},
		"too young":             {10, 30, Policy{MinLag: 7 * time.Second}, need{}},
		"overdue":               {10, 30, Policy{MinDirtyRatio: 1, MaxLag: 6 * time.Second}, need{0.75, true}},
		"only clean is overdue": {10, 30, Policy{MinDirtyRatio: 1, MaxLag: 7 * time.Second}, need{0.75, false}},
		"no maximum lag":        {10, 30, Policy{MinDirtyRatio: 1, MaxLag: math.MaxInt64}, need{0.75, false}},
	} {
		got := plan{segments, c.firstDirty, c.highWatermark}.withoutHead(c.policy.MinLag, now).need(c.policy, now)
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestSegmentsMergeOnlyWithinEveryLimit(t *testing.T) {
	first := engine.Segment{Base: 5, End: 10, Size: 60, OffsetIndexBytes: 16, TimeIndexBytes: 12}
	for name, c := range map[string]struct {
		next engine.Segment
		want int
	}{
		"at every limit": {engine.Segment{End: 5 + math.MaxInt32 + 1, Size: 40, OffsetIndexBytes: 8, TimeIndexBytes: 12}, 2},
		"bytes":          {engine.Segment{End: 20, Size: 41}, 1},
		"offset index":   {engine.Segment{End: 20, Size: 1, OffsetIndexBytes: 16}, 1},
		"time index":     {engine.Segment{End: 20, Size: 1, TimeIndexBytes: 24}, 1},
		"offsets":        {engine.Segment{End: 5 + math.MaxInt32 + 2, Size: 1}, 1},
		"far but empty":  {engine.Segment{End: 1 << 40}, 2},
	} {
		if got := mergeable([]engine.Segment{first, c.next}, engine.Config{SegmentBytes: 100, IndexBytes: 24}); got != c.want {
			t.Errorf("%s: %d segments merge, want %d", name, got, c.want)
		}
	}
}
