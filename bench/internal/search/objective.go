package search

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// Objective is the latencies that a trial must keep to. It may be empty.
type Objective []Limit

// Limit bounds one latency.
type Limit struct {
	Name      string // a key of latencies
	Bound     time.Duration
	Inclusive bool
}

// latency is a figure that can be bounded, and the records that put five beyond it.
type latency struct {
	metric  result.Metric
	records float64
}

const fewestRecords = 10

var latencies = map[string]latency{
	"ack_p50": {result.AckP50, fewestRecords}, "e2e_p50": {result.EndToEndP50, fewestRecords},
	"ack_p99": {result.AckP99, 500}, "e2e_p99": {result.EndToEndP99, 500},
	"ack_p999": {result.AckP999, 5000}, "e2e_p999": {result.EndToEndP999, 5000},
	"ack_max": {result.AckMax, fewestRecords}, "e2e_max": {result.EndToEndMax, fewestRecords},
}

var limitPattern = regexp.MustCompile(`^([\w.]+)<(=?)(.+)$`)

// ParseObjective reads limits such as e2e_p99<20ms, joined by commas.
func ParseObjective(text string) (Objective, error) {
	var o Objective
	for term := range strings.SplitSeq(strings.ToLower(strings.Join(strings.Fields(text), "")), ",") {
		parts := limitPattern.FindStringSubmatch(strings.Trim(term, `"'`))
		if parts == nil {
			return nil, fmt.Errorf("%.80q is not of the form 'e2e_p99<20ms'; the quotes keep the shell from taking the <", term)
		}
		name := strings.ReplaceAll(strings.TrimSuffix(parts[1], "_us"), "p99.9", "p999")
		if _, ok := latencies[name]; !ok {
			names := slices.Sorted(maps.Keys(latencies))
			return nil, fmt.Errorf("%.80s is not one of %s; the nearest is %s", parts[1], strings.Join(names, ", "), config.Nearest(name, names))
		}
		bound, err := time.ParseDuration(parts[3])
		if err != nil || bound <= 0 {
			return nil, fmt.Errorf("%.80q is not a positive time with its unit, such as 20ms", parts[3])
		}
		o = append(o, Limit{name, bound, parts[2] != ""})
	}
	return o, nil
}

func (l Limit) String() string {
	if l.Inclusive {
		return fmt.Sprint(l.Name, "<=", l.Bound)
	}
	return fmt.Sprint(l.Name, "<", l.Bound)
}

// String is the form that ParseObjective reads.
func (o Objective) String() string {
	var terms []string
	for _, l := range o {
		terms = append(terms, l.String())
	}
	return strings.Join(terms, ",")
}

// Bounds reports whether any limit is on that series of latencies.
func (o Objective) Bounds(series result.Series) bool {
	return slices.ContainsFunc(o, func(l Limit) bool { return strings.HasPrefix(l.Name, string(series)) })
}

// Floor is the lowest rate at which a window holds enough records to judge the objective.
func (o Objective) Floor(window time.Duration) float64 {
	const margin = 1.2 // Poisson arrivals may fall short of their mean.
	records := float64(fewestRecords)
	for _, l := range o {
		records = max(records, latencies[l.Name].records)
	}
	return Round(margin * records / window.Seconds())
}

// Failure says why a paced trial does not pass, or is empty if it does.
func (o Objective) Failure(t result.Trial, linger time.Duration) string {
	f := t.Figures
	_, acknowledges := f[result.Acked]
	switch {
	case !t.Valid:
		return "the trial was invalid"
	case slices.Contains(t.Marks, result.Saturated) || fellShort(f, linger):
		return "saturated, " + achieved(f)
	case f[result.Failed] > 0 || acknowledges && f[result.Unknown] > 0:
		return "records failed or got no answer" // They have no latency, which would flatter the percentiles.
	}
	for _, l := range o {
		microseconds, ok := f[latencies[l.Name].metric]
		if !ok {
			return "too few records for " + l.Name
		}
		if took := time.Duration(microseconds * 1e3); took > l.Bound || took == l.Bound && !l.Inclusive {
			return fmt.Sprintf("%s was %.3f ms", l.Name, microseconds/1e3)
		}
	}
	return ""
}

// fellShort is stricter than the saturated mark, whose 5% is as wide as the answer's whole bracket.
func fellShort(f map[result.Metric]float64, linger time.Duration) bool {
	const tolerance, straddling = 0.02, 5
	// A window's edge may cut off one lingering batch.
	return f[result.RecordsPerSecond]*(f[result.Window]+linger.Seconds())+straddling < (1-tolerance)*f[result.Sent]
}

func achieved(f map[result.Metric]float64) string {
	if read, ok := f[result.ConsumedRecordsPerSecond]; ok {
		return fmt.Sprintf("with %.0f written and %.0f read a second", f[result.RecordsPerSecond], read)
	}
	return fmt.Sprintf("with %.0f written a second", f[result.RecordsPerSecond])
}
