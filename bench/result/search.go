package result

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// Search marks a run that chose its own rates. Its last axis is rate, and its
// configurations are in the order in which they were first tried.
type Search struct {
	Objective string   `json:"objective,omitempty"` // if empty, a rate only has to be achieved
	Answers   []Answer `json:"answers"`             // one for each combination of the other axes
}

// Conclusion is how the search of one configuration ended.
type Conclusion string

// The conclusions, each explained in docs/search.md.
const (
	Unfinished  Conclusion = "unfinished"
	Found       Conclusion = "found"
	OutOfTrials Conclusion = "out-of-trials"
	AtCeiling   Conclusion = "at-ceiling"
	NoRateHolds Conclusion = "no-rate-holds"
	Unworkable  Conclusion = "unworkable"
)

// Answer is what a search knows of one configuration. Rates are in records per second, and 0 if there is none.
type Answer struct {
	Values     []string   `json:"values"` // one for each axis but rate
	Conclusion Conclusion `json:"conclusion"`
	Passing    float64    `json:"passing_rate,omitempty"`
	Achieved   float64    `json:"achieved_rate,omitempty"` // in the last trial that held at Passing
	Held       []int      `json:"held_in_trials,omitempty"`
	Confirmed  bool       `json:"confirmed"`
	Failing    float64    `json:"failing_rate,omitempty"`
	Failure    string     `json:"failure,omitempty"` // what went wrong at Failing
	// GeneratorBound says that the load generator was a limit at Failing.
	GeneratorBound bool `json:"generator_bound,omitempty"`
}

// SearchAnswers puts each answer of a search into words.
func (m *Manifest) SearchAnswers() []string {
	if m.Search == nil {
		return nil
	}
	var answers []string
	for _, a := range m.Search.Answers {
		answers = append(answers, strings.TrimPrefix(m.label(a.Values)+": "+a.String(), ": "))
	}
	return answers
}

func (a Answer) String() string {
	var sentences []string
	if a.Passing > 0 {
		proof := "not confirmed"
		if a.Confirmed && len(a.Held) > 0 {
			proof = fmt.Sprint("confirmed by trial ", a.Held[len(a.Held)-1])
		}
		sentences = append(sentences, fmt.Sprintf("%s records/s passes (%s achieved, %s).",
			humanize.Commaf(a.Passing), humanize.Commaf(a.Achieved), proof))
	}
	if a.Failing > 0 {
		sentences = append(sentences, fmt.Sprintf("%s records/s fails: %s.", humanize.Commaf(a.Failing), a.Failure))
	}
	if a.GeneratorBound {
		sentences = append(sentences, "The load generator was a limit there, so the cluster may take more.")
	}
	return strings.TrimSpace(strings.Join(append(sentences, reservations[a.Conclusion]), " "))
}

var reservations = map[Conclusion]string{
	Unfinished:  "The search did not finish.",
	OutOfTrials: "The search ran out of trials.",
	AtCeiling:   "A trial at a higher rate would not fit the disk; lower duration to search further.",
	NoRateHolds: "No rate passes: a lower one gives too few records to judge.",
	Unworkable:  "No rate was tried, because the flat-out trials were invalid.",
}
