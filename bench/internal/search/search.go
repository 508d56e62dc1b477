// Package search decides which rate to try next in looking for the highest
// that holds an objective. It measures nothing and reads no clock, so the same
// trials always lead to the same decisions. docs/search.md is its manual.
package search

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/highwater-log/highwater/bench/result"
)

// FlatOut is the rate of the first trial, whose throughput is the first guess.
const FlatOut = 0

const (
	// Precision is the greatest ratio of the failing rate to the passing one in a finished search.
	Precision = 1.05
	// strikes is how often a rate must fail. Two failures in a row count as
	// one, because one stall can reach from a trial into the next.
	strikes = 2
	// TypicalTrials and maxNarrowing leave out the confirming trials.
	TypicalTrials = 10
	maxNarrowing  = 28
)

// Search is the search of one configuration. Set the exported fields, and then alternate Next and Observe.
type Search struct {
	Objective      Objective
	Linger         time.Duration
	Floor, Ceiling float64 // Floor <= every paced rate <= Ceiling
	Confirmations  int     // further trials that the passing rate must hold

	trials  int
	guess   float64 // 0 until a flat-out trial is valid
	tallies []tally // by rising rate
}

// tally is all the trials at one rate.
type tally struct {
	rate           float64
	held           []int // trial numbers
	achieved       float64
	strikes        int
	lastStrike     int // by the search's own count of trials
	failure        string
	generatorBound bool
}

// MaxTrials bounds the trials of the search.
func (s *Search) MaxTrials() int { return maxNarrowing + s.Confirmations + strikes }

// Observe takes in a trial at the rate that Next gave, and returns why it fails, if it does.
func (s *Search) Observe(rate float64, t result.Trial) (failure string) {
	s.trials++
	if rate == FlatOut {
		if t.Valid {
			s.guess = s.clamp(t.Figures[result.RecordsPerSecond])
		}
		return ""
	}
	i, tried := slices.BinarySearchFunc(s.tallies, rate, func(t tally, rate float64) int { return cmp.Compare(t.rate, rate) })
	if !tried {
		s.tallies = slices.Insert(s.tallies, i, tally{rate: rate})
	}
	at := &s.tallies[i]
	if failure = s.Objective.Failure(t, s.Linger); failure == "" {
		at.held, at.achieved = append(at.held, t.Number), math.Round(t.Figures[result.RecordsPerSecond])
	} else {
		if at.strikes == 0 || at.lastStrike < s.trials-1 {
			at.strikes, at.lastStrike = at.strikes+1, s.trials
		}
		at.failure, at.generatorBound = failure, slices.Contains(t.Marks, result.GeneratorBound)
	}
	return failure
}

// Next returns the rate of the next trial, or false if the search is over.
func (s *Search) Next() (rate float64, ok bool) {
	if s.guess == 0 {
		return FlatOut, s.trials < strikes
	}
	b := s.bracket()
	rate, isWide := s.narrow(b)
	switch {
	case isWide && s.trials < maxNarrowing:
		return rate, true
	case b.passing.rate > 0 && !s.confirms(b.passing):
		return b.passing.rate, s.trials < s.MaxTrials()
	default:
		return b.failing.rate, b.isDoubtful() && s.trials < s.MaxTrials()
	}
}

// bracket is where the search stands. A rate of 0 means that there is no such tally.
// One trial places an end of the bracket, and the ends are tried again once they are close.
type bracket struct {
	failing tally // the lowest that is struck out or has never held
	passing tally // the one below it
}

func (b bracket) isDoubtful() bool { return b.failing.rate > 0 && b.failing.strikes < strikes }

func (s *Search) bracket() (b bracket) {
	for _, t := range s.tallies {
		if t.strikes >= strikes || len(t.held) == 0 {
			b.failing = t
			break
		}
		b.passing = t
	}
	return b
}

// narrow returns a rate that would tighten the bracket, if there is any.
func (s *Search) narrow(b bracket) (float64, bool) {
	low, high := b.passing.rate, b.failing.rate
	// The answer is usually near the guess, so the first step away from it is short.
	up, down := 2.0, 4.0
	if max(low, high) == s.guess {
		up, down = 1.2, 2
	}
	switch {
	case len(s.tallies) == 0:
		return s.guess, true
	case high == 0:
		next := s.clamp(max(low*up, low+1))
		return next, next > low
	case low == 0:
		next := s.clamp(high / down)
		return next, next < high
	}
	next := Round(math.Sqrt(low * high))
	return next, high > low*Precision && low < next && next < high
}

func (s *Search) confirms(t tally) bool { return len(t.held) > s.Confirmations }

func (s *Search) clamp(rate float64) float64 { return min(max(Round(rate), s.Floor), s.Ceiling) }

// Round keeps three digits of a whole, positive rate: more would be noise.
func Round(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(max(1, math.Round(rate)), 'e', 2, 64), 64) // It reads what it wrote.
	return rounded
}

// Answer is what the trials so far show.
func (s *Search) Answer() result.Answer {
	b := s.bracket()
	return result.Answer{
		Conclusion: s.conclusion(b),
		Passing:    b.passing.rate, Achieved: b.passing.achieved, Held: b.passing.held, Confirmed: s.confirms(b.passing),
		Failing: b.failing.rate, Failure: b.failing.failure, GeneratorBound: b.failing.generatorBound,
	}
}

func (s *Search) conclusion(b bracket) result.Conclusion {
	_, goesOn := s.Next()
	_, isWide := s.narrow(b)
	switch {
	case goesOn:
		return result.Unfinished
	case s.guess == 0:
		return result.Unworkable
	case isWide || b.isDoubtful() || b.passing.rate > 0 && !s.confirms(b.passing):
		return result.OutOfTrials
	case b.passing.rate == 0:
		return result.NoRateHolds
	case b.failing.rate == 0:
		return result.AtCeiling
	}
	return result.Found
}
