package fault

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/internal/verify"
)

func mustParse(t *testing.T, text string) Schedule {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSchedulesAreWrittenOneWayHoweverTheyAreTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"":       "none",
		" None ": "none",
		"4s: restart; 1s: pause followers for 1500ms;2s:kill leader;": "1s: pause followers for 1.5s; 2s: kill leader; 4s: restart",
		"1s: wipe leader\r\n1s: stop controller\n":                    "1s: wipe leader; 1s: stop controller",
		"0: Stutter  Follower 20 ms every 100 ms":                     "0s: stutter follower 20ms every 100ms",
		"1.5 s : delay node-2 5ms for 1s; 3s: heal":                   "1.5s: delay node 2 5ms for 1s; 3s: heal",
		"1s: isolate node3; 2s: power-loss all; 3s: restart node 1":   "1s: isolate node 3; 2s: power-loss all; 3s: restart node 1",
	} {
		if got := mustParse(t, typed).String(); got != want || mustParse(t, got).String() != want {
			t.Errorf("%q is written as %q, want %q", typed, got, want)
		}
	}
}

func TestAMistakeInAScheduleIsNamed(t *testing.T) {
	for typed, want := range map[string]string{
		"kill leader":                        "WHEN: WHAT",
		"2: kill leader":                     `"2" is not a time with its unit`,
		"-1s: kill leader":                   "not a time",
		"1s:":                                "the verb (kill, ",
		"1s: kil leader":                     "the nearest is kill",
		"1s: powerloss all":                  "the nearest is power-loss",
		"1s: kill leeder":                    "the nearest is leader",
		"1s: kill":                           "the subject (leader, ",
		"1s: kill node":                      "the node's number is missing",
		"1s: kill node 0":                    "counts from 1",
		"1s: kill leader for 2s":             `"for 2s" is left over; the form is "kill SUBJECT"`,
		"1s: heal leader":                    "left over",
		"1s: pause leader 2s":                `expected "for"`,
		"1s: pause leader for 0s":            "from 1ms",
		"1s: delay leader":                   "a time is missing",
		"1s: stutter leader 20ms":            `"every" is missing`,
		"1s: stutter leader 1s every 1s":     "shorter than its period",
		"1s: restart leader":                 "restart node N",
		strings.Repeat("1s: heal;", 1001):    "at most 1000",
		"1s: kill leader, 2s: kill follower": "the nearest is leader",
	} {
		if _, err := Parse(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want an error with %q", typed, err, want)
		}
	}
}

func FuzzParsedSchedulesSurviveBeingWritten(f *testing.F) {
	f.Add("1s: stutter node 2 20ms every 100ms for 1m; 500us: restart")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse(text); err == nil && !slices.Equal(mustParse(t, s.String()), s) {
			t.Fatalf("%q changed when written as %q", text, s)
		}
	})
}

func TestFaultsThatCanNeverBeAppliedAreRefused(t *testing.T) {
	stage := Stage{Nodes: 3, Replicas: 1, Window: 5 * time.Second, Kafka: true}
	for text, want := range map[string]string{
		"5s: kill leader":    "after the window",
		"1s: isolate leader": "only on highwater",
		"1s: delay all 5ms":  "only on highwater",
		"1s: power-loss all": "only on highwater",
		"1s: kill node 4":    "from 1 to 3",
		"1s: kill follower":  "no follower",
		"4s: wipe node 3":    "<nil>",
	} {
		if got := fmt.Sprint(mustParse(t, text).Check(stage)); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %q", text, got, want)
		}
	}
}

func TestSubjectsAreResolvedAsTheClusterStands(t *testing.T) {
	ids := func(ids ...int32) []int32 { return ids }
	for _, c := range []struct {
		what   string
		change func(*View)
		want   string
	}{
		{"kill leader", nil, "[2]"},
		{"kill follower", nil, "[3]"},
		{"kill followers", nil, "[3 1]"},
		{"kill controller", nil, "[4]"},
		{"kill all", func(v *View) { v.Down = ids(1) }, "[2 3 4]"},
		{"power-loss all", func(v *View) { v.Down = ids(1) }, "[1 2 3 4]"},
		{"kill follower", func(v *View) { v.Down = ids(3) }, "[1]"},
		{"kill follower", func(v *View) { v.Disturbed = ids(3) }, "[1]"},
		{"kill follower", func(v *View) { v.InSync = ids(2, 1) }, "[1]"},
		{"wipe node 1", func(v *View) { v.Down = ids(1) }, "[1]"},
		{"restart", func(v *View) { v.Down = ids(1, 4) }, "[1 4]"},
		{"restart", nil, "[]"},
		{"heal", func(v *View) { v.Disturbed = ids(3) }, "[3]"},
		{"restart node 1", nil, "node 1 is not down"},
		{"wipe leader", func(v *View) { v.Down = ids(2) }, "node 2 is already down"},
		{"pause followers", func(v *View) { v.Down = ids(1, 3) }, "those nodes are already down"},
		{"kill follower", func(v *View) { v.Leader = -1 }, "partition 0 has no leader"},
		{"kill controller", func(v *View) { v.Controller = 0 }, "no controller is active"},
	} {
		v := View{Nodes: ids(1, 2, 3, 4), Controller: 4, Partition: Partition{Leader: 2, Replicas: ids(2, 3, 1), InSync: ids(1, 2, 3)}}
		if c.change != nil {
			c.change(&v)
		}
		nodes, err := mustParse(t, "1s: "+c.what)[0].Resolve(v)
		got := fmt.Sprint(nodes)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s in %+v gives %s, want %s", c.what, v, got, c.want)
		}
	}
}

func TestLossIsAllowedOnlyWhereTheGuaranteesSaySo(t *testing.T) {
	after := func(v Verb, nodes ...int32) History {
		return History{Strikes: []Strike{{v, nodes}}, LeaderChanged: true, Replicas: []int32{1, 2, 3}}
	}
	sameLeader, witnessed := after(Kill, 2), after(Wipe, 1, 2)
	sameLeader.LeaderChanged, witnessed.AlwaysInSync = false, []int32{3}
	lost, vanished := verify.Counts{Lost: 1}, verify.Counts{Vanished: 1}
	duplicated, reordered := verify.Counts{Duplicated: 1}, verify.Counts{Reordered: 1}
	type p = Promise
	for name, c := range map[string]struct {
		promise Promise
		counts  verify.Counts
		history History
		allowed bool
	}{
		"acks=0 promises nothing":             {p{}, lost, History{}, true},
		"acks=1 without a fault":              {p{Acks: 1}, lost, History{LeaderChanged: true}, false},
		"acks=1 when the leader changes":      {p{Acks: 1}, lost, after(Kill, 1), true},
		"acks=1 under the same leader":        {p{Acks: 1}, lost, sameLeader, false},
		"acks=1 on a lone replica":            {p{Acks: 1, Replicas: 1}, lost, after(Kill, 1), false},
		"what was read was committed":         {p{Acks: 1}, vanished, after(Kill, 1), false},
		"every process killed":                {p{Acks: -1}, lost, after(Kill, 1, 2, 3), false},
		"unclean election":                    {p{Acks: -1, Unclean: true}, vanished, after(Kill, 1, 2, 3), true},
		"fewer than M wiped":                  {p{Acks: -1, MinInSync: 2}, lost, after(Wipe, 1), false},
		"M wiped":                             {p{Acks: -1, MinInSync: 2}, lost, after(Wipe, 1, 2), true},
		"M wiped, one of them no replica":     {p{Acks: -1, MinInSync: 2}, lost, after(Wipe, 1, 4), false},
		"all but one of a full ISR wiped":     {p{Acks: -1, Unclean: true}, lost, witnessed, false},
		"M above N":                           {p{Acks: -1, MinInSync: 5}, lost, after(Wipe, 1, 2, 3), true},
		"power loss everywhere":               {p{Acks: -1, MinInSync: 3}, lost, after(PowerLoss, 1, 2, 3), true},
		"power loss everywhere, synced":       {p{Acks: -1, SyncsEveryRecord: true}, lost, after(PowerLoss, 1, 2, 3), false},
		"majority, a minority wiped":          {p{Acks: -1, Majority: true}, lost, after(Wipe, 1), false},
		"majority, the third one was in sync": {p{Acks: -1, Majority: true, MinInSync: 3}, lost, witnessed, true},
		"retention":                           {p{Acks: -1, Discards: true}, lost, History{}, true},
		"a retry duplicates":                  {p{Acks: -1, Retries: true}, duplicated, after(Kill, 1), true},
		"a duplicate without a retry":         {p{Acks: -1}, duplicated, after(Kill, 1), false},
		"an idempotent duplicate":             {p{Acks: -1, Retries: true, Idempotent: true}, duplicated, after(Kill, 1), false},
		"an idempotent swap":                  {p{Acks: -1, Retries: true, Idempotent: true}, reordered, after(Kill, 1), false},
		"idempotence after allowed loss":      {p{Acks: -1, Retries: true, Idempotent: true}, duplicated, after(PowerLoss, 1, 2, 3), true},
	} {
		if c.promise.Replicas == 0 {
			c.promise.Replicas = 3
		}
		if verdict := c.promise.Judge(c.counts, c.history); (verdict == "") != c.allowed {
			t.Errorf("%s: the verdict is %q, want allowed=%t", name, verdict, c.allowed)
		}
	}
}
