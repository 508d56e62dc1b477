package predict

import (
	"math"
	"testing"

	"github.com/highwater-log/highwater/bench/result"
)

// newRun has a configuration for each list of values of lost, and one check of the first: over the second, if there is one.
func newRun(is string, configurations ...[]float64) *result.Run {
	run := &result.Run{}
	check := result.Check{Figure: result.Lost, Is: is, Cases: []result.Case{{Configuration: 1}}}
	if len(configurations) > 1 {
		check.Over, check.Cases[0].Partner = "target=kafka", 2
	}
	run.Suite.Predictions = []result.Prediction{{Claim: "It is so.", Checks: []result.Check{check}}}
	for c, values := range configurations {
		for r, v := range values {
			run.Trials = append(run.Trials, result.Trial{
				Slot: result.Slot{Configuration: c + 1, Repeat: r + 1}, Valid: true, Figures: map[result.Metric]float64{result.Lost: v},
			})
		}
	}
	return run
}

func theCheck(run *result.Run) *result.Check { return &run.Suite.Predictions[0].Checks[0] }

func expect(t *testing.T, run *result.Run, want Verdict) Finding {
	t.Helper()
	o := Judge(run)[0]
	if o.Verdict != want {
		t.Errorf("%s, want %s: %+v", o.Verdict, want, o.Findings)
	}
	return o.Findings[0]
}

func TestAFigureIsJudgedByItsIntervalOrElseByEveryTrial(t *testing.T) {
	six, oneInTwelve := []float64{10, 11, 12, 13, 14, 15}, append(make([]float64, 11), 7)
	for _, c := range []struct {
		is     string
		values []float64
		want   Verdict
	}{
		{"> 0", []float64{3}, Held}, {"> 0", []float64{0}, DidNotHold}, {">= 0", []float64{0}, Held},
		{"< 3", []float64{3}, DidNotHold}, {"<= 3", []float64{3}, Held}, {"> 0", []float64{3, 0, 4}, DidNotHold},
		{">= 10", six, Held}, {"> 10", six, Inconclusive}, {"> 15", six, DidNotHold}, {"< 10", six, DidNotHold},
		{"10 to 15", six, Held}, {"11 to 14", six, Inconclusive}, {"16 to 20", six, DidNotHold},
		{"< 5", oneInTwelve, Held}, {"= 0", oneInTwelve, DidNotHold}, {"= 0", oneInTwelve[:11], Held},
		{"= 0", nil, NotMeasured},
	} {
		t.Run(c.is, func(t *testing.T) { expect(t, newRun(c.is, c.values), c.want) })
	}
}

func TestARatioIsTakenWithinEachRepeat(t *testing.T) {
	drifting := newRun("= 2", []float64{2, 20, 200, 4, 40, 400}, []float64{1, 10, 100, 2, 20, 200})
	drifting.Trials[7].Valid = false
	if f := expect(t, drifting, Held); f.Value.Samples != 5 {
		t.Errorf("%d pairs, want the 5 that are valid on both sides", f.Value.Samples)
	}
	expect(t, newRun(">= 10", []float64{9}, []float64{1}), DidNotHold)
}

func TestARatioToZeroIsAboveAnyBound(t *testing.T) {
	ones, zeros := []float64{1, 1, 1, 1, 1, 1}, make([]float64, 6)
	if f := expect(t, newRun("> 1e9", ones, zeros), Held); !math.IsInf(f.Value.Median, 1) || !math.IsInf(f.Value.Low, 1) {
		t.Errorf("the value is %+v", f.Value)
	}
	expect(t, newRun("< 1e9", ones, zeros), DidNotHold)
	expect(t, newRun("> 1", zeros, zeros), DidNotHold)
}

func TestPerDividesWithinATrial(t *testing.T) {
	run := newRun("= 0.25", []float64{1})
	theCheck(run).Per = result.Sent
	expect(t, run, NotMeasured)
	run.Trials[0].Figures[result.Sent] = 4
	expect(t, run, Held)
	run.Trials[0].Figures = map[result.Metric]float64{result.Lost: 0, result.Sent: 0}
	expect(t, run, NotMeasured)
}

func TestALossThatMadeItsTrialInvalidStillRefutes(t *testing.T) {
	run := newRun("= 0", []float64{0, 0, 9})
	run.Trials[2].Valid = false
	expect(t, run, DidNotHold)
	run = newRun("> 0", []float64{9})
	run.Trials[0].Valid = false
	expect(t, run, NotMeasured)
}

func TestLatenciesThatMeanNothingDecideNothing(t *testing.T) {
	run := newRun("< 1", []float64{0}, []float64{0})
	theCheck(run).Figure = result.AckP99
	run.Trials[0].Figures = map[result.Metric]float64{result.AckP99: 1, result.AckSamples: 1000}
	run.Trials[1].Figures = map[result.Metric]float64{result.AckP99: 9, result.AckSamples: 1000}
	expect(t, run, Held)
	run.Trials[1].Marks = []result.Mark{result.Saturated}
	expect(t, run, NotMeasured)
	run.Trials[1].Marks, run.Trials[0].Figures[result.AckSamples] = nil, 100
	expect(t, run, NotMeasured)
}

func TestAClaimHoldsOnlyIfAllOfItWasMeasuredAndHeld(t *testing.T) {
	run := newRun("= 0", []float64{0})
	checks := &run.Suite.Predictions[0].Checks
	*checks = append(*checks, result.Check{Figure: result.Lost, Is: "= 0"})
	expect(t, run, NotMeasured)
	*checks = append(*checks, result.Check{Figure: result.Lost, Is: "> 0", Cases: theCheck(run).Cases})
	expect(t, run, DidNotHold)

	alone := newRun("> 0", []float64{1}, []float64{1})
	theCheck(alone).Cases[0].Partner = 0
	expect(t, alone, NotMeasured)
}

func TestBounds(t *testing.T) {
	for _, text := range []string{">=1000", " >=  1_000 ", "≥ 1e3", "1000 to 1001"} {
		if b, err := ParseBound(text); err != nil || !b.Allows(1000) || b.Allows(999) {
			t.Errorf("%q: %+v, %v", text, b, err)
		}
	}
	for _, text := range []string{"", "5", "=> 5", "> ", "> NaN", "< inf", "> 1,5", "2 to 1", "> 1 to 2", "1 to", "> 5ms"} {
		if b, err := ParseBound(text); err == nil {
			t.Errorf("%q was read as %+v", text, b)
		}
	}
}
