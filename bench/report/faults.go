package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/chart"
	"github.com/highwater-log/highwater/bench/internal/fault"
	"github.com/highwater-log/highwater/bench/result"
)

var (
	lost       = headline{result.Lost, "lost", "records", 1}
	duplicated = headline{result.Duplicated, "duplicated", "records", 1}
	longestGap = headline{result.Unavailable, "longest gap", "ms", 1}
)

// Faults past maxLabels are marked without a label. A lane of more than maxStates would be a blur.
const maxLabels, maxStates = 12, 300

const faultMarksMeaning = "An upright line is a fault, with the nodes that it struck in brackets and a grey bar while it lasted. " +
	"The leader and the ISR are those of partition 0. Latency is drawn when the reply came, so an outage is a gap and then a peak."

func (g group) hasFaults() bool {
	schedule := g.Settings["faults"]
	return schedule != "" && schedule != fault.None
}

// withFaults puts what faults cost before the other headlines, in a run that has any.
func (s *summary) withFaults(headlines []headline) []headline {
	if !slices.ContainsFunc(s.groups, group.hasFaults) {
		return headlines
	}
	return slices.Concat([]headline{lost, duplicated, longestGap}, headlines)
}

// beforeHealing drops the idle end of a time line, in which the cluster was healed and
// read back. Nobody watched the ISR then, so the lanes would go on showing the outage.
func beforeHealing(timeline []result.Sample) []result.Sample {
	for i, s := range slices.Backward(timeline) {
		if s.Sent+s.Acked+s.Received > 0 {
			return timeline[:i+1]
		}
	}
	return timeline
}

func markFaults(lines *chart.Lines, faults []result.Fault) {
	for i, f := range faults {
		mark := chart.Mark{X: f.At.Seconds(), Until: f.Until.Seconds()}
		if i < maxLabels {
			if mark.Label = f.What; len(f.Nodes) > 0 && !strings.Contains(f.What, " node ") {
				mark.Label += " (" + nodeList(f.Nodes) + ")"
			}
		}
		lines.Marks = append(lines.Marks, mark)
	}
}

// drawReplicas adds lanes for the leader and the ISR of partition 0, unless nothing happened to them.
func drawReplicas(lines *chart.Lines, detail result.Detail) {
	states := detail.Replicas
	changed := slices.ContainsFunc(states[min(1, len(states)):], func(s result.ReplicaState) bool { return s.At > 0 })
	if len(detail.Timeline) == 0 || len(states) == 0 || len(detail.Faults) == 0 && !changed {
		return
	}
	const none, whole, shrunk = 5, 2, 1 // colours
	end, full := detail.Timeline[len(detail.Timeline)-1].At, 0
	for _, s := range states {
		full = max(full, len(s.InSync))
	}
	leader, inSync := chart.Lane{Label: "leader"}, chart.Lane{Label: "ISR"}
	states = evenly(states, maxStates)
	for i, s := range states {
		span := chart.State{From: s.At.Seconds(), To: end.Seconds()}
		if i+1 < len(states) {
			span.To = states[i+1].At.Seconds()
		}
		if s.Leader < 0 {
			extend(&leader, span, "none", none)
		} else {
			extend(&leader, span, fmt.Sprint("node ", s.Leader), int(s.Leader-1)%none)
		}
		switch len(s.InSync) {
		case 0:
			extend(&inSync, span, "none", none)
		case full:
			extend(&inSync, span, nodeList(s.InSync), whole)
		default:
			extend(&inSync, span, nodeList(s.InSync), shrunk)
		}
	}
	lines.Lanes = []chart.Lane{leader, inSync}
}

// extend adds a span to a lane, as part of the last state if that is the same.
func extend(lane *chart.Lane, span chart.State, label string, colour int) {
	if last := len(lane.States) - 1; last >= 0 && lane.States[last].Label == label {
		lane.States[last].To = span.To
		return
	}
	span.Label, span.Style = label, chart.Style{Colour: colour}
	lane.States = append(lane.States, span)
}

func nodeList(ids []int32) string { return strings.Trim(fmt.Sprint(ids), "[]") }
