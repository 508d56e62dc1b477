package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/stats"
)

// comparisonSection has, for each axis, a table of its overall effects and one of every pair.
func (s *summary) comparisonSection(effects []*effect) section {
	sec := section{Title: "Comparisons", Notes: []string{fmt.Sprintf(
		"Each value of a swept setting against the first that has the figure, paired by repeat. A cell is their ratio, its interval "+
			"and the verdict: equivalent if the interval lies within %.0f%%, otherwise different if it excludes 1, otherwise inconclusive. "+
			"The intervals are widened so that all those of a metric hold together with %.0f%% confidence.",
		100*stats.Margin, 100*stats.Confidence)}}
	for _, ofAxis := range partition(effects, func(e *effect) int { return e.axis }) {
		axis := ofAxis[0].axis
		name, others := oneLine(s.Suite.Sweep[axis].Name), slices.Delete(s.allAxes(), axis, axis+1)
		var overall, single []comparisonRow
		for _, e := range ofAxis {
			step := oneLine(e.to + " against " + e.from)
			overall = append(overall, comparisonRow{step, e.scope(s, others), e.overall})
			for _, p := range e.pairs {
				single = append(single, comparisonRow{step, cell{Text: s.labelOf(p.to, others)}, p.verdicts})
			}
		}
		sec.Tables = append(sec.Tables, s.comparisonTable(name, overall))
		if len(single) > len(overall) {
			t := s.comparisonTable(name, single)
			t.Folded = fmt.Sprintf("All %d pairs that differ in %s", len(single), name)
			sec.Tables = append(sec.Tables, t)
		}
	}
	return sec
}

// scope says what the effect's pairs have in common, and what it is the mean over.
func (e *effect) scope(s *summary, others []int) cell {
	first := e.pairs[0].to
	var shared []int
	var varied []string
	for _, axis := range others {
		if slices.ContainsFunc(e.pairs, func(p *pair) bool { return p.to.Values[axis] != first.Values[axis] }) {
			varied = append(varied, oneLine(s.Suite.Sweep[axis].Name))
		} else {
			shared = append(shared, axis)
		}
	}
	if len(varied) == 0 {
		return cell{Text: s.labelOf(first, shared)}
	}
	return cell{Text: cmp.Or(s.labelOf(first, shared), "overall"), Note: "mean over " + strings.Join(varied, ", ")}
}

type comparisonRow struct {
	step     string
	scope    cell
	verdicts verdicts
}

func (s *summary) comparisonTable(axis string, rows []comparisonRow) table {
	columns := []column{{Title: axis}, {Title: "with"}}
	for _, r := range rows {
		columns[0].Cells = append(columns[0].Cells, cell{Text: r.step})
		columns[1].Cells = append(columns[1].Cells, r.scope)
	}
	for _, h := range s.compared() {
		c := column{Title: h.title, Figure: true}
		for _, r := range rows {
			c.Cells = append(c.Cells, r.cell(h))
		}
		columns = append(columns, c)
	}
	return newTable(slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(c.Cells, func(c cell) bool { return c.Text != "" })
	}))
}

func (r comparisonRow) cell(h headline) cell {
	c, ok := r.verdicts[h.metric]
	if !ok {
		return cell{}
	}
	return cell{
		Text: ratioText(c), Interval: intervalText(c), Verdict: c.Verdict.String(), Note: advice(c),
		Emphasis: map[stats.Verdict]emphasis{stats.Different: strong, stats.Inconclusive: faint}[c.Verdict],
	}
}
