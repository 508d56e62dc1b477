package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/internal/chart"
	"github.com/highwater-log/highwater/bench/result"
)

func TestTheTimeLineMarksFaultsAndFollowsTheLeaderAndTheISR(t *testing.T) {
	lines := chart.Lines{Panels: make([]chart.Panel, 2)}
	drawTrial(&lines, result.Detail{
		Timeline: []result.Sample{{At: 4 * time.Second, Elapsed: 4 * time.Second, Sent: 1}, {At: 9 * time.Second, Elapsed: 5 * time.Second}},
		Events: result.Events{
			Faults: []result.Fault{
				{At: time.Second, What: "kill leader", Nodes: []int32{1}},
				{At: 2 * time.Second, Until: 3 * time.Second, What: "pause node 3", Nodes: []int32{3}},
			},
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
	const want = "[{1 0 kill leader (1)} {2 3 pause node 3}], node 1 until 1, none until 2, node 2 until 4, 1 2 until 1, none until 2, 2 until 3, 1 2 until 4"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEveryConfigurationWithFaultsHasItsOwnTimeLine(t *testing.T) {
	run := sweep(1, nil, "faults=none,1s: kill leader", "acks=0,1,all", "min.insync.replicas=1,2,3,4,5")
	run.Trials[len(run.Trials)-1].Valid = false
	sec, err := summarize(run).timelineSection(func(trial int) (result.Detail, error) {
		detail := detailOf(run.Trials[trial-1])
		if run.Configurations[trial-1].Settings["faults"] != "none" {
			detail.Faults = []result.Fault{{At: time.Second, What: "kill leader", Nodes: []int32{2}}}
		}
		return detail, nil
	})
	must(t, err)
	marked := slices.DeleteFunc(slices.Clone(sec.Charts), func(p picture) bool { return !strings.Contains(string(p.SVG), "kill leader (2)") })
	if len(marked) != 15 || len(sec.Charts) == 15 || !strings.HasSuffix(marked[14].Title, "(invalid)") {
		t.Errorf("%d of %d charts mark the fault; want 15, the last invalid, and others for the healthy trials", len(marked), len(sec.Charts))
	}
}

func TestFaultsPastTheLastLabelAreStillMarked(t *testing.T) {
	var lines chart.Lines
	markFaults(&lines, slices.Repeat([]result.Fault{{What: "heal"}}, maxLabels+1))
	if len(lines.Marks) != maxLabels+1 || lines.Marks[maxLabels-1].Label != "heal" || lines.Marks[maxLabels].Label != "" {
		t.Errorf("the marks are %v", lines.Marks)
	}
}
