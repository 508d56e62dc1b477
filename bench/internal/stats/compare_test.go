package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

// truth is a pair of populations whose ratio is known.
type truth struct {
	ratio, noiseA, noiseB float64
	drift                 float64 // noise that both sides of a repeat share
	repeats               int
}

func (p truth) draw(random *rand.Rand) (a, b []float64) {
	for range p.repeats {
		level := 100 * math.Exp(p.drift*random.NormFloat64())
		a = append(a, level*math.Exp(p.noiseA*random.NormFloat64()))
		b = append(b, level*p.ratio*math.Exp(p.noiseB*random.NormFloat64()))
	}
	return a, b
}

var methods = map[string]func(a, b []float64, family int) Comparison{"paired": Paired, "Welch": Welch}

// share is how often something happens in so many seeded experiments.
func share(experiments int, happens func(*rand.Rand) bool) float64 {
	random, count := rand.New(rand.NewPCG(7, 7)), 0
	for range experiments {
		if happens(random) {
			count++
		}
	}
	return float64(count) / float64(experiments)
}

func TestIntervalsCoverTheTrueRatio(t *testing.T) {
	for name, compare := range methods {
		for _, p := range []truth{{1.5, 0.1, 0.1, 0, 6}, {0.5, 0.05, 0.3, 0, 6}, {3, 0.2, 0.2, 0, 3}, {2, 0.1, 0.1, 0, 20}} {
			covered := share(3000, func(random *rand.Rand) bool {
				a, b := p.draw(random)
				c := compare(a, b, 1)
				return c.Low <= p.ratio && p.ratio <= c.High
			})
			t.Logf("%s, %+v: %.1f%%", name, p, 100*covered)
			if covered < 0.935 || covered > 0.975 {
				t.Errorf("%s, %+v: the interval covered the ratio %.1f%% of the time", name, p, 100*covered)
			}
		}
	}
}

func TestIdenticalConfigurationsAreSeldomCalledDifferent(t *testing.T) {
	for name, compare := range methods {
		for _, family := range []int{1, 12} {
			experiments := 6000 / family
			alarms := share(experiments, func(random *rand.Rand) (alarm bool) {
				for range family {
					a, b := truth{1, 0.1, 0.1, 0, 6}.draw(random)
					alarm = alarm || compare(a, b, family).Verdict == Different
				}
				return alarm
			})
			t.Logf("%s, family of %d: %.1f%%", name, family, 100*alarms)
			if alarms > 0.05 {
				t.Errorf("%s: %.1f%% of families of %d held a false difference", name, 100*alarms, family)
			}
		}
	}
}

func TestPlantedEffectIsFound(t *testing.T) {
	for name, compare := range methods {
		for _, c := range []struct{ family, repeats int }{{1, 6}, {6, 6}, {36, 8}} {
			found := share(1500, func(random *rand.Rand) bool {
				a, b := truth{1.5, 0.1, 0.1, 0, c.repeats}.draw(random)
				got := compare(a, b, c.family)
				return got.Verdict == Different && got.Low > 1
			})
			t.Logf("%s, %+v: %.1f%%", name, c, 100*found)
			if found < 0.9 {
				t.Errorf("%s, %+v: 1.5x under 10%% noise was found %.1f%% of the time", name, c, 100*found)
			}
		}
	}
}

func TestOverallIntervalCoversTheMeanOfUnlikePairs(t *testing.T) {
	covered := share(3000, func(random *rand.Rand) bool {
		var pairs []Pair
		for _, p := range []truth{{1, 0.05, 0.05, 0.3, 6}, {2, 0.1, 0.3, 0.3, 6}, {4, 0.1, 0.1, 0.3, 5}} {
			a, b := p.draw(random)
			pairs = append(pairs, Pair{a, b})
		}
		c := Overall(pairs, 1)
		return c.Low <= 2 && 2 <= c.High
	})
	t.Logf("%.1f%%", 100*covered)
	if covered < 0.935 || covered > 0.975 {
		t.Errorf("the interval covered the geometric mean %.1f%% of the time", 100*covered)
	}
}

func TestPairingCancelsDrift(t *testing.T) {
	a, b := truth{1.2, 0.02, 0.02, 0.5, 6}.draw(rand.New(rand.NewPCG(1, 1)))
	if paired, unpaired := Paired(a, b, 1), Welch(a, b, 1); paired.Verdict != Different || unpaired.Verdict != Inconclusive {
		t.Errorf("paired %+v, unpaired %+v", paired, unpaired)
	}
}

func TestIntervalIsStudents(t *testing.T) {
	// The differences of logarithms are 1, 2 and 3, and t(0.975, 2) is 4.302653.
	c := Paired([]float64{1, 1, 1}, []float64{math.Exp(1), math.Exp(2), math.Exp(3)}, 1)
	if got, want := math.Log(c.High), 2+4.302653/math.Sqrt(3); math.Abs(got-want) > 1e-5 {
		t.Errorf("the interval ends at %f, want %f", got, want)
	}
}

func TestSuggestedRepeatsSettleAComparison(t *testing.T) {
	a, b := []float64{100, 100, 100, 100}, []float64{100, 140, 95, 135}
	c := Paired(a, b, 1)
	if c.Verdict != Inconclusive || c.Repeats <= len(a) {
		t.Fatalf("got %+v", c)
	}
	for len(a) < c.Repeats {
		a, b = append(a, a[:4]...), append(b, b[:4]...)
	}
	if again := Paired(a, b, 1); again.Verdict != Different {
		t.Errorf("with %d repeats: %+v", len(a), again)
	}
}

func TestOddSamplesGetAVerdictOrAReason(t *testing.T) {
	zeros, fives := []float64{0, 0, 0, 0, 0, 0}, []float64{5, 5, 5, 5, 5, 5}
	for name, c := range map[string]struct {
		a, b     []float64
		verdict  Verdict
		obstacle Obstacle
	}{
		"nothing":           {nil, nil, Inconclusive, Missing},
		"one each":          {fives[:1], []float64{50}, Inconclusive, TooFew},
		"constant":          {fives, fives, Equivalent, None},
		"surely but barely": {fives, []float64{5.1, 5.11, 5.1, 5.12, 5.1, 5.1}, Equivalent, None},
		"all zero":          {zeros, zeros, Equivalent, None},
		"from zero":         {zeros, fives, Different, None},
		"to zero":           {fives, zeros, Different, None},
		"to zero, twice":    {fives[:2], zeros[:2], Inconclusive, Zeros},
		"one zero":          {fives, []float64{5, 5, 0, 5, 5, 5}, Inconclusive, Zeros},
	} {
		for method, compare := range methods {
			got := compare(c.a, c.b, 1)
			if got.Verdict != c.verdict || got.Obstacle != c.obstacle || math.IsNaN(got.Ratio+got.Low+got.High) {
				t.Errorf("%s, %s: got %+v", name, method, got)
			}
		}
	}
}
