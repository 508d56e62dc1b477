package report

import (
	"testing"

	"github.com/highwater-log/highwater/bench/result"
)

func TestAnswerTellsOfLossesInInvalidTrials(t *testing.T) {
	run := newRun(6)
	eachTrial(run, func(t *result.Trial, _ map[string]string) { t.Figures[result.Sent], t.Figures[result.Lost] = 1000, 0 })
	run.Trials[3].Valid, run.Trials[3].Figures[result.Lost] = false, 12
	expect(t, summarize(run).overview(), "in the valid trials, none went missing", "In the invalid trials, 12 went missing.")
}
