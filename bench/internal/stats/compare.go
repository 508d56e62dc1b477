package stats

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/mathx"
	moremath "github.com/aclements/go-moremath/stats"
)

// Margin is how much larger than the other a figure may be and still be equivalent to it.
const Margin = 0.10

// Verdict is what a comparison shows.
type Verdict int

const (
	// Inconclusive has an interval that holds 1 and reaches past the margin, or has none.
	Inconclusive Verdict = iota
	// Equivalent has an interval within the margin, whether or not that holds 1.
	Equivalent
	// Different has an interval that reaches past the margin and does not hold 1.
	Different
)

func (v Verdict) String() string {
	return [...]string{"inconclusive", "equivalent", "different"}[v]
}

// Obstacle is why a comparison has no interval.
type Obstacle int

const (
	// None means that there is an interval.
	None Obstacle = iota
	// Missing means that a side has no sample.
	Missing
	// TooFew means that a side has one sample, which shows nothing of the spread.
	TooFew
	// Zeros means that a sample has no logarithm.
	Zeros
)

// Comparison is the ratio of two geometric means, B over A.
type Comparison struct {
	Verdict   Verdict
	Obstacle  Obstacle
	Ratio     float64 // meaningful only if HasRatio
	Low, High float64 // meaningful only if HasInterval
	// Repeats is about how many would settle an inconclusive comparison, if its
	// ratio and spread stayed as they are. It is 0 if no practical number would.
	Repeats int
}

// HasRatio reports whether Ratio is known.
func (c Comparison) HasRatio() bool { return c.Obstacle == None || c.Obstacle == TooFew }

// HasInterval reports whether Low and High are known.
func (c Comparison) HasInterval() bool { return c.Obstacle == None }

// Pair is the samples of two configurations in one run. A[i] and B[i] come from
// the same repeat, and so share the machine's drift.
type Pair struct{ A, B []float64 }

// Paired compares the sides of a pair. The intervals of a family of so many
// comparisons all hold together with probability Confidence.
func Paired(a, b []float64, family int) Comparison {
	if c, settled := withoutLogarithms(a, b, family); settled {
		return c
	}
	return Overall([]Pair{{a, b}}, family)
}

// Overall estimates the geometric mean of the ratios of pairs that have no trial in common.
func Overall(pairs []Pair, family int) Comparison {
	var terms []term
	weight := 1 / float64(len(pairs))
	for _, p := range pairs {
		if len(p.A) == 0 {
			return Comparison{Obstacle: Missing}
		} else if min(slices.Min(p.A), slices.Min(p.B)) <= 0 {
			return Comparison{Obstacle: Zeros}
		}
		differences := logarithms(p.B)
		for i, v := range p.A {
			differences[i] -= math.Log(v)
		}
		terms = append(terms, newTerm(weight, differences))
	}
	return judge(terms, family)
}

// Welch compares independent samples, such as those of two runs, whose numbers
// and variances may differ. The family is as for Paired.
func Welch(a, b []float64, family int) Comparison {
	if c, settled := withoutLogarithms(a, b, family); settled {
		return c
	}
	return judge([]term{newTerm(-1, logarithms(a)), newTerm(1, logarithms(b))}, family)
}

// term is a weighted sample's part in a sum of independent means.
type term struct {
	mean, variance float64
	samples        int
}

func newTerm(weight float64, samples []float64) term {
	return term{weight * moremath.Mean(samples), weight * weight * moremath.Variance(samples), len(samples)}
}

// halfWidth is that of the t interval of the terms' sum, with Satterthwaite's
// degrees of freedom, if every term had at least so many samples.
func halfWidth(terms []term, atLeast, family int) float64 {
	var variance, squares float64
	for _, t := range terms {
		n := float64(max(t.samples, atLeast))
		share := t.variance / n
		variance, squares = variance+share, squares+share*share/(n-1)
	}
	if squares == 0 {
		return 0
	}
	return math.Sqrt(variance) * moremath.InvCDF(moremath.TDist{V: variance * variance / squares})(1-risk(family)/2)
}

// risk is one comparison's share of the chance of an error, by Bonferroni's rule.
func risk(family int) float64 { return (1 - Confidence) / float64(max(family, 1)) }

// repeatSteps are coarse, because a spread taken from a few samples is rough.
var repeatSteps = []int{6, 8, 10, 12, 15, 20, 30, 50, 100, 200}

// judge weighs a sum of terms that is the logarithm of a ratio.
func judge(terms []term, family int) Comparison {
	sum, fewest := 0.0, math.MaxInt
	for _, t := range terms {
		sum, fewest = sum+t.mean, min(fewest, t.samples)
	}
	c := Comparison{Ratio: math.Exp(sum)}
	if fewest < 2 {
		c.Obstacle = TooFew
		return c
	}
	half := halfWidth(terms, fewest, family)
	c.Low, c.High, c.Verdict = math.Exp(sum-half), math.Exp(sum+half), verdict(sum, half)
	if c.Verdict != Inconclusive {
		return c
	}
	for _, n := range repeatSteps {
		if n > fewest && verdict(sum, halfWidth(terms, n, family)) != Inconclusive {
			c.Repeats = n
			break
		}
	}
	return c
}

func verdict(difference, half float64) Verdict {
	switch size := math.Abs(difference); {
	case size+half <= math.Log1p(Margin):
		return Equivalent
	case size > half:
		return Different
	}
	return Inconclusive
}

// withoutLogarithms settles the comparisons in which a side is empty or holds a zero.
// Dropping the zeros instead would hide the worst trials.
func withoutLogarithms(a, b []float64, family int) (c Comparison, settled bool) {
	if len(a) == 0 || len(b) == 0 {
		return Comparison{Obstacle: Missing}, true
	}
	positiveA, positiveB := slices.Min(a) > 0, slices.Min(b) > 0
	zeroA, zeroB := allZero(a), allZero(b)
	// How often chance alone would put all the zeros on one side.
	parted := 2/mathx.Choose(len(a)+len(b), len(a)) <= risk(family)
	exactly := func(v Verdict, ratio float64) Comparison {
		return Comparison{Verdict: v, Ratio: ratio, Low: ratio, High: ratio}
	}
	switch {
	case positiveA && positiveB:
		return Comparison{}, false
	case zeroA && zeroB:
		return exactly(Equivalent, 1), true
	case zeroA && positiveB && parted:
		return exactly(Different, math.Inf(1)), true
	case positiveA && zeroB && parted:
		return exactly(Different, 0), true
	}
	return Comparison{Obstacle: Zeros}, true
}

func allZero(samples []float64) bool { return slices.Min(samples) == 0 && slices.Max(samples) == 0 }

func logarithms(samples []float64) []float64 {
	logs := make([]float64, len(samples))
	for i, v := range samples {
		logs[i] = math.Log(v)
	}
	return logs
}

// GeometricMean is the centre that a Comparison's ratio is taken between. It is 0 if a sample is.
func GeometricMean(samples []float64) float64 {
	if len(samples) == 0 || slices.Min(samples) <= 0 {
		return 0
	}
	return moremath.GeoMean(samples)
}
