package search

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/result"
)

// mock is a queue that serves at most capacity records a second, on a clock of its own.
type mock struct {
	capacity float64
	stallAt  time.Duration // from the start of the search
	stall    time.Duration

	now    time.Duration
	trials int
}

const (
	window = 5 * time.Second
	tick   = 20 * time.Millisecond
)

func (m *mock) trial(rate float64) result.Trial {
	if rate == FlatOut {
		rate = 10 * m.capacity
	}
	var offered, served float64
	var waits []time.Duration // of the records due in each tick
	for elapsed := time.Duration(0); elapsed < window; elapsed, m.now = elapsed+tick, m.now+tick {
		offered += rate * tick.Seconds()
		wait := time.Millisecond
		if left := m.stallAt + m.stall - m.now; m.now >= m.stallAt && left > 0 {
			wait += left
		} else {
			served = min(offered, served+m.capacity*tick.Seconds())
		}
		waits = append(waits, wait+time.Duration((offered-served)/m.capacity*float64(time.Second)))
	}
	slices.Sort(waits)
	m.trials++
	return result.Trial{Number: m.trials, Valid: true, Figures: map[result.Metric]float64{
		result.Sent: offered, result.Acked: offered, result.Window: window.Seconds(), result.RecordsPerSecond: served / window.Seconds(),
		result.EndToEndP99: float64(waits[len(waits)*99/100].Microseconds()),
	}}
}

func newSearch(t *testing.T, objective string) *Search {
	t.Helper()
	s := &Search{Ceiling: 1e9, Confirmations: 1}
	if objective != "" {
		var err error
		if s.Objective, err = ParseObjective(objective); err != nil {
			t.Fatal(err)
		}
	}
	s.Floor = s.Objective.Floor(window)
	return s
}

func finish(t *testing.T, s *Search, trial func(rate float64) result.Trial) result.Answer {
	t.Helper()
	for n := 1; ; n++ {
		rate, ok := s.Next()
		if !ok {
			return s.Answer()
		}
		if n > s.MaxTrials() || rate != FlatOut && (rate < s.Floor || rate > s.Ceiling) {
			t.Fatalf("trial %d at %v is out of bounds", n, rate)
		}
		s.Observe(rate, trial(rate))
	}
}

func TestOneStallDoesNotCollapseTheSearch(t *testing.T) {
	for _, objective := range []string{"", "e2e_p99<20ms"} {
		// The stall falls in every trial in turn, and across every edge between two.
		for at := time.Duration(0); at < 20*window; at += 500 * time.Millisecond {
			m := &mock{capacity: 20_000, stallAt: at, stall: 3 * time.Second}
			a := finish(t, newSearch(t, objective), m.trial)
			if a.Conclusion != result.Found || !a.Confirmed || len(a.Held) < 2 || a.Failing > a.Passing*Precision ||
				a.Passing < 19_000 || a.Passing > 20_500 || a.Failing <= 20_000 {
				t.Errorf("%q with a stall at %v: %+v", objective, at, a)
			}
		}
	}
}

func TestAnyCapacityIsBracketed(t *testing.T) {
	for capacity := 300.0; capacity < 1e8; capacity *= 1.7 {
		m := &mock{capacity: capacity}
		a := finish(t, newSearch(t, "e2e_p99<20ms"), m.trial)
		if a.Conclusion != result.Found || a.Passing > 1.005*capacity || a.Failing < capacity || m.trials > 2*TypicalTrials {
			t.Errorf("capacity %v after %d trials: %+v", capacity, m.trials, a)
		}
	}
}

func TestAnOfferedRateIsNotTakenForAchieved(t *testing.T) {
	for _, rate := range []float64{20_800, 25_000} {
		if failure := (Objective{}).Failure((&mock{capacity: 20_000}).trial(rate), 0); failure != "saturated, with 20000 written a second" {
			t.Errorf("%v: %q", rate, failure)
		}
	}
}

func TestLatencyOfOnlySomeRecordsDoesNotPass(t *testing.T) {
	objective := newSearch(t, "e2e_p99<20ms").Objective
	for want, spoil := range map[string]func(*result.Trial){
		"":                func(*result.Trial) {},
		"invalid":         func(t *result.Trial) { t.Valid = false },
		"saturated":       func(t *result.Trial) { t.Marks = []result.Mark{result.Saturated} },
		"no answer":       func(t *result.Trial) { t.Figures[result.Unknown] = 1 },
		"too few records": func(t *result.Trial) { delete(t.Figures, result.EndToEndP99) },
		"was 20.000 ms":   func(t *result.Trial) { t.Figures[result.EndToEndP99] = 20_000 },
	} {
		trial := (&mock{capacity: 20_000}).trial(1000)
		spoil(&trial)
		if got := objective.Failure(trial, 0); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASearchWithoutAnAnswerSaysWhy(t *testing.T) {
	if a := finish(t, newSearch(t, "e2e_p99<1us"), (&mock{capacity: 20_000}).trial); a.Conclusion != result.NoRateHolds || a.Passing != 0 || a.Failing != 120 {
		t.Errorf("an impossible objective: %+v", a)
	}
	low := newSearch(t, "")
	low.Ceiling = 5000
	if a := finish(t, low, (&mock{capacity: 20_000}).trial); a.Conclusion != result.AtCeiling || a.Passing != 5000 || !a.Confirmed {
		t.Errorf("a low ceiling: %+v", a)
	}
	if a := finish(t, newSearch(t, ""), func(float64) result.Trial { return result.Trial{} }); a.Conclusion != result.Unworkable {
		t.Errorf("invalid trials: %+v", a)
	}
}

func TestAnErraticClusterEndsTheSearchWithinItsBound(t *testing.T) {
	for seed := range uint64(200) {
		random, m, s := rand.New(rand.NewPCG(seed, 0)), &mock{}, newSearch(t, "")
		s.Confirmations = 1 + random.IntN(6)
		a := finish(t, s, func(rate float64) result.Trial {
			m.capacity = 1e5 * random.Float64()
			return m.trial(rate)
		})
		if a.Conclusion == result.Unfinished || a.Failing > 0 && a.Passing >= a.Failing || a.Confirmed != (len(a.Held) > s.Confirmations) {
			t.Errorf("seed %d: %+v", seed, a)
		}
	}
}

func TestObjectivesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		" E2E_P99 < 20 ms ":            "e2e_p99<20ms",
		"'ack_p99.9<=1.5s'":            "ack_p999<=1.5s",
		"ack_p50_us<500us, e2e_max<1s": "ack_p50<500µs,e2e_max<1s",
		"e2e_p98<20ms":                 "the nearest is e2e_p99",
		"e2e_p99<20":                   "with its unit",
		"e2e_p99<-1s":                  "positive",
		"e2e_p99>20ms":                 "not of the form",
	} {
		o, err := ParseObjective(text)
		if err == nil && o.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %s", text, o, err, want)
		}
	}
}
