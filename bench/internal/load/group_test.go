package load

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestGroupsJoinOutsideTheWindowAndReadEachRecordOnce(t *testing.T) {
	t.Parallel()
	spec, cluster := pacedSpec(Stock), newMock(t, 3)
	spec.Assignment, spec.Consumers, spec.Subscriptions, spec.Backlog = Group, 4, 2, 100_000
	var synced, syncedAtStart atomic.Int64
	cluster.intercept(kmsg.SyncGroup, func(kmsg.Request) (kmsg.Response, error, bool) {
		synced.Add(1)
		return nil, nil, false
	})
	filled := false
	m := cluster.mustRun(t, spec, Hooks{
		Evict: func() error { filled = true; return nil },
		WindowStart: func() {
			if syncedAtStart.Store(synced.Load()); !filled {
				t.Error("the window opened before the backlog was handed over")
			}
		},
	})
	if syncedAtStart.Load() < 4*2 || m.Counts.Received != 2*pacedRecords || m.EndToEnd.TotalCount() != 2*pacedRecords {
		t.Errorf("%d members had joined; %d latencies of %+v", syncedAtStart.Load(), m.EndToEnd.TotalCount(), m.Counts)
	}
}

func TestAGroupThatNeverFormsIsNamed(t *testing.T) {
	t.Parallel()
	spec, cluster := pacedSpec(Stock), newMock(t, 1)
	spec.Assignment, spec.Drain = Group, 3*time.Second
	cluster.intercept(kmsg.JoinGroup, func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
	if m := cluster.run(t, spec, Hooks{}); !strings.Contains(m.Invalid, "did not form") {
		t.Errorf("got %q", m.Invalid)
	}
}
