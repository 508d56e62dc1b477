package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/internal/chart"
	"github.com/highwater-log/highwater/bench/result"
)

func TestTheTimeLineMarksFaultsAndFollowsTheLeaderAndTheISR(t *testing.T) {
	lines := chart.Lines{Panels: make([]chart.Panel, 2)}
	drawTrial(&lines, result.Detail{
		Timeline: []result.Sample{{At: 4 * time.Second, Elapsed: 4 * time.Second, Sent: 1}},
		Events: result.Events{
			Faults: []result.Fault{{At: time.Second, What: "kill leader", Nodes: []int32{1}}},
			Replicas: []result.ReplicaState{
				{Leader: 1, InSync: []int32{1, 2}}, {At: time.Second, Leader: -1},
				{At: 2 * time.Second, Leader: 2, InSync: []int32{2}}, {At: 3 * time.Second, Leader: 2, InSync: []int32{1, 2}},
			},
		},
	})
	got := fmt.Sprint(lines.Marks)
	for _, lane := range lines.Lanes {
		for _, s := range lane.States {
			got += fmt.Sprintf(", %s until %g", s.Label, s.To)
		}
	}
	const want = "[{1 kill leader (1)}], node 1 until 1, none until 2, node 2 until 4, 1 2 until 1, none until 2, 2 until 3, 1 2 until 4"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
