package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/highwater-log/highwater/bench/internal/predict"
)

// maxTerminalFindings is the most values that the terminal shows of one prediction.
const maxTerminalFindings = 8

// verdictLine is a claim after its verdict: "Held: Nothing is lost."
func verdictLine(o predict.Outcome) string {
	return oneLine(capitalized(o.Verdict.String()) + ": " + o.Claim)
}

func (s *summary) verdictLines() (lines []string) {
	for _, o := range predict.Judge(s.Run) {
		lines = append(lines, verdictLine(o))
	}
	return lines
}

// score counts the predictions by their verdicts. It is empty if there are none.
func (s *summary) score() string {
	outcomes := predict.Judge(s.Run)
	if len(outcomes) == 0 {
		return ""
	}
	var clauses []string
	for _, verdict := range []predict.Verdict{predict.Held, predict.DidNotHold, predict.Inconclusive, predict.NotMeasured} {
		n := len(slices.DeleteFunc(slices.Clone(outcomes), func(o predict.Outcome) bool { return o.Verdict != verdict }))
		predicate := verdict.String()
		if verdict == predict.Inconclusive || verdict == predict.NotMeasured {
			predicate = english.PluralWord(n, "was ", "were ") + predicate
		}
		if len(outcomes) == 1 && n == 1 {
			return "The prediction " + predicate + "."
		} else if n > 0 {
			clauses = append(clauses, fmt.Sprint(n, " ", predicate))
		}
	}
	return fmt.Sprintf("Of %d predictions, %s.", len(outcomes), english.WordSeries(clauses, "and"))
}

// predictionSection has a table for each claim, with the values that decide it.
func (s *summary) predictionSection() section {
	sec := section{Title: "Predictions", Notes: []string{
		"Each value is a median over repeats, in the unit of the figure's name; a ratio is taken within each repeat. " +
			"From six repeats it has a 95% interval, which must lie within the bound. With fewer, and for an equality, every trial must.",
	}}
	for _, o := range predict.Judge(s.Run) {
		columns := []column{
			{Title: "configuration"}, {Title: "figure"},
			{Title: "predicted", Figure: true}, {Title: "measured", Figure: true}, {Title: "verdict", Figure: true},
		}
		for _, f := range o.Findings {
			for i, c := range []cell{{Text: s.subject(f)}, s.quantity(f), {Text: oneLine(f.Check.Is)}, s.measured(f), verdictCell(f)} {
				columns[i].Cells = append(columns[i].Cells, c)
			}
		}
		t := foldedIfLong(newTable(columns), "values")
		t.Caption = verdictLine(o)
		sec.Tables = append(sec.Tables, t)
	}
	return sec
}

func verdictCell(f predict.Finding) cell {
	c := cell{Text: f.Verdict.String(), Note: oneLine(f.Note)}
	if f.Verdict == predict.DidNotHold {
		c.Emphasis = strong
	} else if f.Verdict != predict.Held {
		c.Emphasis = faint
	}
	return c
}

func (s *summary) subject(f predict.Finding) string {
	if f.Case.Configuration == 0 {
		return oneLine(f.Check.Where)
	}
	return oneLine(s.Label(f.Case.Configuration))
}

func (s *summary) quantity(f predict.Finding) cell {
	c := cell{Text: oneLine(string(f.Check.Figure))}
	if f.Check.Per != "" {
		c.Text += " per " + oneLine(string(f.Check.Per))
	}
	if f.Check.Over != "" {
		c.Note = "over " + oneLine(f.Check.Over)
	}
	return c
}

// measured is the value with what it was judged by, and for a ratio the medians of its two sides.
func (s *summary) measured(f predict.Finding) cell {
	if !f.Value.Exists() {
		return cell{Text: absent}
	}
	bound, _ := predict.ParseBound(f.Check.Is) // Without one there would be no value.
	spell := func(v float64) string { return spellAgainst(v, bound) }
	c := cell{Text: spell(f.Value.Median)}
	if f.ByInterval {
		c.Interval = spell(f.Value.Low) + "–" + spell(f.Value.High)
	} else if f.Least != f.Most {
		c.Interval = "trials " + spell(f.Least) + "–" + spell(f.Most)
	}
	if f.Check.Over != "" {
		c.Text += "×"
	}
	if f.Case.Partner > 0 && f.Check.Per == "" {
		side := func(number int) string {
			return count(s.where(func(g *group) bool { return g.number == number })[0].estimate(f.Check.Figure).Median)
		}
		c.Note = side(f.Case.Configuration) + " against " + side(f.Case.Partner)
	}
	return c
}

// spellAgainst adds digits for as long as rounding would carry the value across the bound.
func spellAgainst(v float64, bound predict.Bound) string {
	if math.IsInf(v, 1) {
		return "∞"
	}
	text := count(v)
	for decimals := 1; decimals < 20; decimals++ {
		if shown, _ := strconv.ParseFloat(text, 64); bound.Allows(shown) == bound.Allows(v) {
			break
		}
		text = strconv.FormatFloat(v, 'f', decimals, 64)
	}
	return text
}

// terminalPredictions lists each claim with its values. Of many, it keeps those that stand against the claim.
func (s *summary) terminalPredictions() (lines []string) {
	for _, o := range predict.Judge(s.Run) {
		lines = append(lines, wrap(verdictLine(o), "", "  ")...)
		findings := o.Findings
		if len(findings) > maxTerminalFindings {
			slices.SortStableFunc(findings, func(a, b predict.Finding) int { return cmp.Compare(b.Verdict, a.Verdict) })
			findings = findings[:maxTerminalFindings]
		}
		for _, f := range findings {
			lines = append(lines, wrap(s.findingLine(f), "  - ", "    ")...)
		}
		if more := len(o.Findings) - len(findings); more > 0 {
			lines = append(lines, fmt.Sprintf("  - and %d more: see report.md", more))
		}
	}
	return lines
}

func (s *summary) findingLine(f predict.Finding) string {
	quantity, value := s.quantity(f), s.measured(f)
	text := strings.TrimPrefix(s.subject(f)+": ", ": ") + oneLine(quantity.Text+" "+quantity.Note)
	if f.Value.Exists() {
		text += " was " + value.Text
	}
	if detail := strings.Trim(value.Interval+"; "+value.Note, "; "); detail != "" {
		text += " (" + detail + ")"
	}
	text += ", predicted " + oneLine(f.Check.Is)
	if f.Verdict != predict.Held {
		text += ": " + f.Verdict.String()
	}
	if f.Note != "" {
		text += " (" + oneLine(f.Note) + ")"
	}
	return text
}
