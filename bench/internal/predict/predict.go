// Package predict judges a suite's predictions from a run's trials. It reads
// nothing else, so a verdict can always be derived again. docs/comparing.md gives the rules.
package predict

import (
	"math"
	"slices"

	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// Verdict is what the data say of a claim. Of several, the greatest is that of them all.
type Verdict int

const (
	// Held means that the bound allows the whole interval or, without one, every trial.
	Held Verdict = iota
	// NotMeasured means that the run has no figure to judge by.
	NotMeasured
	// Inconclusive means that the interval straddles the bound.
	Inconclusive
	// DidNotHold means that the bound excludes the whole interval or, without one, some trial.
	DidNotHold
)

func (v Verdict) String() string {
	return [...]string{"held", "not measured", "inconclusive", "did not hold"}[v]
}

// Outcome is a prediction with its verdict.
type Outcome struct {
	Claim    string
	Verdict  Verdict
	Findings []Finding // for each check, one for each of its cases
}

// Finding is what one configuration showed of one check. A check that selects nothing has one, with no Case.
type Finding struct {
	Check       result.Check
	Case        result.Case
	Verdict     Verdict
	Value       stats.Estimate // of the figure, or of its ratio in each repeat
	Least, Most float64        // among the trials
	ByInterval  bool           // the verdict rests on the value's interval, and not on every trial
	Note        string         // what the value does not show
}

// Judge returns the outcome of each of the run's predictions.
func Judge(run *result.Run) []Outcome {
	trials := map[int][]result.Trial{}
	for _, t := range run.Trials {
		trials[t.Configuration] = append(trials[t.Configuration], t)
	}
	var outcomes []Outcome
	for _, prediction := range run.Suite.Predictions {
		o := Outcome{Claim: prediction.Claim}
		for _, check := range prediction.Checks {
			if len(check.Cases) == 0 {
				o.Findings = append(o.Findings, Finding{Check: check}.unmeasured("not in this run"))
			}
			for _, c := range check.Cases {
				o.Findings = append(o.Findings, Finding{Check: check, Case: c}.judged(trials[c.Configuration], trials[c.Partner]))
			}
		}
		if len(o.Findings) == 0 {
			o.Verdict = NotMeasured
		}
		for _, f := range o.Findings {
			o.Verdict = max(o.Verdict, f.Verdict)
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

func (f Finding) unmeasured(why string) Finding {
	f.Verdict, f.Note = NotMeasured, why
	return f
}

func (f Finding) judged(own, partner []result.Trial) Finding {
	bound, err := ParseBound(f.Check.Is)
	switch {
	case err != nil:
		return f.unmeasured(err.Error())
	case f.Check.Over != "" && f.Case.Partner == 0:
		return f.unmeasured("its partner is not in this run")
	case Swamped(valid(own), f.Check.Figure) || Swamped(valid(partner), f.Check.Figure):
		return f.unmeasured("saturated")
	}
	samples := f.samples(valid(own), valid(partner))
	refuting := f.refutingInvalid(own, bound)
	if len(refuting) > 0 {
		samples, f.Note = append(samples, refuting...), "counts an invalid trial"
	}
	if len(samples) == 0 {
		return f.unmeasured("no valid trial has the figure")
	}
	f.Value, f.Least, f.Most = median(samples), slices.Min(samples), slices.Max(samples)
	f.ByInterval = f.Value.HasInterval() && !bound.exact() && len(refuting) == 0
	switch {
	case !f.ByInterval:
		if !bound.Allows(f.Least) || !bound.Allows(f.Most) {
			f.Verdict = DidNotHold
		}
	case bound.above(f.Value.High) || bound.below(f.Value.Low):
		f.Verdict = DidNotHold
	case !bound.Allows(f.Value.Low) || !bound.Allows(f.Value.High):
		f.Verdict = Inconclusive
	}
	return f
}

func valid(trials []result.Trial) []result.Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t result.Trial) bool { return !t.Valid })
}

// samples pairs the two sides by repeat, so that they share the machine's drift.
func (f Finding) samples(own, partner []result.Trial) (samples []float64) {
	for _, t := range own {
		v, ok := f.quantity(t)
		if ok && f.Check.Over != "" {
			i := slices.IndexFunc(partner, func(p result.Trial) bool { return p.Repeat == t.Repeat })
			if i < 0 {
				continue
			}
			var base float64
			base, ok = f.quantity(partner[i])
			v = ratio(v, base)
		}
		if ok {
			samples = append(samples, v)
		}
	}
	return samples
}

func (f Finding) quantity(t result.Trial) (float64, bool) {
	v, ok := Figure(t, f.Check.Figure)
	if f.Check.Per == "" {
		return v, ok
	}
	base, hasBase := Figure(t, f.Check.Per)
	return ratio(v, base), ok && hasBase && (v != 0 || base != 0)
}

// ratio takes two zeros to be equal, and anything else to be infinitely more than zero.
func ratio(v, base float64) float64 {
	if v == base {
		return 1
	}
	return v / base
}

// refutingInvalid returns the counts of harm that exceed the bound in invalid trials. Harm that
// the settings forbid is what makes a trial invalid, so leaving those out would let "none is lost" hold.
func (f Finding) refutingInvalid(trials []result.Trial, bound Bound) (counts []float64) {
	harms := []result.Metric{result.Lost, result.Duplicated, result.Reordered, result.Vanished}
	if f.Check.Over != "" || !slices.Contains(harms, f.Check.Figure) {
		return nil
	}
	for _, t := range trials {
		if v, ok := f.quantity(t); ok && !t.Valid && bound.below(v) {
			counts = append(counts, v)
		}
	}
	return counts
}

// median bears infinite samples, between which stats.Median could not interpolate.
func median(samples []float64) stats.Estimate {
	const huge = 1e300
	finite := make([]float64, len(samples))
	for i, v := range samples {
		finite[i] = min(v, huge)
	}
	e := stats.Median(finite)
	for _, v := range []*float64{&e.Median, &e.Low, &e.High} {
		if *v > math.Sqrt(huge) {
			*v = math.Inf(1)
		}
	}
	return e
}
