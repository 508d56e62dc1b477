package bench

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
)

// cancelOn is a log that interrupts the run at a line.
type cancelOn struct {
	text   string
	cancel func()
}

func (c cancelOn) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.text) {
		c.cancel()
	}
	return len(line), nil
}

func runUntil(t *testing.T, e *Experiment, line string) *Outcome {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcome, err := e.Run(ctx, cancelOn{line, cancel})
	if outcome == nil || (err != nil) != (ctx.Err() != nil) {
		t.Fatal(err)
	}
	return outcome
}

// No machine meets the objective, so the answer does not depend on this one's speed.
func TestAnInterruptedSearchResumesToItsAnswer(t *testing.T) {
	mock, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer mock.Close()
	first := runUntil(t, mustPrepare(t, Options{
		Search: true, SLO: []string{"ack_max<1ns"}, Out: t.TempDir(), Sweep: []string{"acks=1,all"},
		Set: []string{"target=" + mock.ListenAddrs()[0], "replication.factor=1", "duration=50ms", "warmup=0", "max.bytes=100kb", "drain=1m"},
	}), "Trial 3,")
	if len(first.Trials) != 3 || first.Search.Answers[0].Conclusion != result.Unfinished {
		t.Fatalf("%d trials: %+v", len(first.Trials), first.Search)
	}
	again, err := PrepareRerun(Rerun{Dir: first.Dir}, Options{})
	if err != nil || again.search == nil || !slices.Equal(again.plan.Order, first.Order[:2]) {
		t.Fatalf("a rerun does not start the search afresh: %v", err)
	}
	resumed, err := PrepareRerun(Rerun{Dir: first.Dir, Resume: true}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := runUntil(t, resumed, "never said")
	for i, a := range run.Search.Answers {
		if a.Conclusion != result.NoRateHolds && a.Conclusion != result.Unworkable || a.Passing != 0 || a.Values[0] != []string{"1", "all"}[i] {
			t.Errorf("%+v", a)
		}
	}
	if len(run.Trials) != len(run.Order) || !strings.HasPrefix(run.Command, "highwater search ") || !strings.HasSuffix(run.Command, "--slo 'ack_max<1ns'") {
		t.Errorf("%d of %d trials by %s", len(run.Trials), len(run.Order), run.Command)
	}
}

func TestASearchTriesNoRateThatWouldFillTheDisk(t *testing.T) {
	c := mustPrepare(t, Options{Search: true}).plan.Configs[0]
	const free = 10e9
	disk := (&suite.Plan{Configs: []suite.Config{c.AtRate(ceiling(&c, 1, free))}}).Disk()
	if disk > free || disk < 0.8*free {
		t.Errorf("the highest rate needs %d bytes", disk)
	}
}
