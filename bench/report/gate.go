package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"

	"github.com/highwater-log/highwater/bench/result"
)

// Gate is a change in a metric that makes a comparison fail.
type Gate struct {
	text   string
	metric result.Metric
	above  bool
	ratio  float64
}

var gateSyntax = regexp.MustCompile(`^(\w+)([<>])([+-]?)(\d+\.?\d*|\.\d+)%$`)

// ParseGate reads a gate such as "ack_p99>+10%" or "mb_per_s<-5%". The metric
// is a column of trials.csv, whose unit of time may be left out, or "throughput".
func ParseGate(text string) (Gate, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	parts := gateSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Gate{}, fmt.Errorf("%q is not a metric, > or <, and a change in per cent, as in 'ack_p99>+10%%' or 'throughput<-5%%'", text)
	}
	name, above, sign := parts[1], parts[2] == ">", parts[3]
	change, err := strconv.ParseFloat(sign+parts[4], 64)
	switch {
	case err != nil || change <= -100:
		return Gate{}, fmt.Errorf("%q: no figure can change by that much", text)
	case !above && sign == "" && change != 0:
		return Gate{}, fmt.Errorf("%q needs a sign: a fall of more than %s%% is written %s<-%[2]s%%", text, parts[4], name)
	}
	metric, err := findMetric(name)
	return Gate{text, metric, above, 1 + change/100}, err
}

func findMetric(name string) (result.Metric, error) {
	if name == "throughput" {
		return result.MBPerSecond, nil
	}
	var names []string
	for _, metric := range result.Metrics() {
		if column := string(metric); column == name || column == name+"_us" || column == name+"_ms" {
			return metric, nil
		}
		names = append(names, string(metric))
	}
	nearest := slices.MinFunc(append(names, "throughput"), func(a, b string) int {
		return cmp.Compare(levenshtein.ComputeDistance(name, strings.TrimSuffix(a, "_us")), levenshtein.ComputeDistance(name, strings.TrimSuffix(b, "_us")))
	})
	return "", fmt.Errorf("there is no metric %q; the nearest is %s, and docs/results.md lists them all", name, nearest)
}

// ruling is what a gate makes of the matched configurations.
type ruling struct {
	gate              Gate
	tripped, unjudged []string
	// Of those that did not trip it, how many lie wholly short of the threshold, and how many straddle it.
	clear, doubtful int
}

// apply counts a figure that A has and B lacks against B, or a run that broke down would pass.
func (g Gate) apply(matches []match) ruling {
	r := ruling{gate: g}
	for _, m := range matches {
		c, compared := m.verdicts[g.metric]
		label := cmp.Or(m.label, "the one configuration")
		switch {
		case !compared && len(m.a.valid) == 0:
			r.unjudged = append(r.unjudged, label+": A has no valid trial")
		case !compared && m.a.comparable(g.metric):
			r.unjudged = append(r.unjudged, label+": B "+m.b.lack(g.metric))
		case !compared:
		case !c.HasInterval():
			r.unjudged = append(r.unjudged, label+": "+advice(c))
		case g.past(c.Low) && g.past(c.High):
			r.tripped = append(r.tripped, fmt.Sprintf("%s: %s (%s)", label, ratioText(c), intervalText(c)))
		case g.past(c.Low) || g.past(c.High):
			r.doubtful++
		default:
			r.clear++
		}
	}
	return r
}

func (g Gate) past(ratio float64) bool {
	return g.above && ratio > g.ratio || !g.above && ratio < g.ratio
}

// lack says why a configuration has no comparable figure.
func (g *group) lack(metric result.Metric) string {
	switch {
	case len(g.valid) == 0:
		return "has no valid trial"
	case g.swamped(metric):
		return "is saturated"
	}
	return "lacks the figure"
}

func (r ruling) err() error {
	switch {
	case len(r.tripped) > 0:
		return fmt.Errorf("%s tripped in %s", r.gate.text, english.Plural(len(r.tripped), "configuration", ""))
	case len(r.unjudged) > 0:
		return fmt.Errorf("%s cannot be judged in %s", r.gate.text, english.Plural(len(r.unjudged), "configuration", ""))
	case r.clear+r.doubtful == 0:
		return fmt.Errorf("%s cannot be judged: no configuration has %s in both runs", r.gate.text, r.gate.metric)
	}
	return nil
}

func (r ruling) lines() []string {
	if err := r.err(); err != nil {
		lines := wrap("Gate "+err.Error()+".", "", "  ")
		for _, cause := range slices.Concat(r.tripped, r.unjudged) {
			lines = append(lines, wrap(cause, "  ", "    ")...)
		}
		return lines
	}
	text := fmt.Sprintf("Gate %s holds in %s.", r.gate.text, english.Plural(r.clear+r.doubtful, "configuration", ""))
	if r.doubtful > 0 {
		text += fmt.Sprintf(" In %d the interval reaches past the threshold, so such a change is not ruled out.", r.doubtful)
	}
	return wrap(text, "", "  ")
}
