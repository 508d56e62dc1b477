package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/highwater-log/highwater/bench/internal/chart"
	"github.com/highwater-log/highwater/bench/internal/predict"
	"github.com/highwater-log/highwater/bench/internal/stats"
)

// contest is a target for one of highwater's figures, beside Kafka's in the same work.
type contest struct {
	predict.Finding
	work        string
	figure      headline
	ours, kafka *group
}

func (c contest) isRatio() bool { return c.Check.Over != "" }

// isRace reports whether the check asks only that highwater wins, by however little.
func (c contest) isRace() bool {
	bound, err := predict.ParseBound(c.Check.Is)
	return err == nil && c.isRatio() && !bound.Allows(1) && (bound.Allows(math.Nextafter(1, 2)) || bound.Allows(math.Nextafter(1, 0)))
}

func (d *Digest) addContests(s *summary, chartPath string) (err error) {
	var targets, races []contest
	for _, o := range predict.Judge(s.Run) {
		for _, f := range o.Findings {
			if c, ok := s.contestOf(f); ok && c.isRace() {
				races = append(races, c)
			} else if ok {
				targets = append(targets, c)
			}
		}
	}
	if ratios := contestChart(targets); len(ratios.Rows) > 0 {
		d.Charts[chartPath], d.TargetChart = ratios.SVG(), fmt.Sprintf("![%s](%s)\n", markdownText(ratios.Title), chartPath)
	}
	if len(targets) > 0 {
		d.Targets, err = digestText("rows", newTable(append(s.contestColumns(targets), targetColumns(targets)...)))
	}
	if len(races) > 0 && err == nil {
		d.Races, err = digestText("rows", newTable(append(s.contestColumns(races), winnerColumn(races))))
	}
	return err
}

// contestOf takes a finding that bounds a ratio to Kafka, or a figure that Kafka has too.
func (s *summary) contestOf(f predict.Finding) (contest, bool) {
	ours := s.numbered(f.Case.Configuration)
	if ours == nil || ours.Settings["target"] != "highwater" || f.Check.Per != "" {
		return contest{}, false
	}
	others := slices.DeleteFunc(s.Axes(ours.number), func(axis int) bool { return axis == s.axis("target") })
	c := contest{Finding: f, figure: s.headlineOf(f.Check.Figure), ours: ours, kafka: s.numbered(f.Case.Partner)}
	if twins := s.where(func(g *group) bool {
		return g.Settings["target"] == "kafka" && g.key(others) == ours.key(others)
	}); len(twins) > 0 && !c.isRatio() {
		c.kafka = twins[0]
	}
	c.work = s.labelOf(ours, others)
	if part := s.Part(ours.number); part != nil && part.Question != "" {
		c.work = oneLine(part.Question)
		if rest := s.labelOf(ours, others[1:]); rest != "" {
			c.work = strings.TrimSuffix(c.work, ".") + ", " + rest
		}
	}
	return c, c.kafka != nil && c.kafka.Settings["target"] == "kafka"
}

func (s *summary) numbered(configuration int) *group {
	if found := s.where(func(g *group) bool { return g.number == configuration }); len(found) > 0 {
		return found[0]
	}
	return nil
}

func columnOf(title string, figure bool, contests []contest, cellOf func(contest) cell) column {
	c := column{Title: title, Figure: figure}
	for _, one := range contests {
		c.Cells = append(c.Cells, cellOf(one))
	}
	return c
}

func (s *summary) contestColumns(contests []contest) []column {
	return []column{
		columnOf("Work", false, contests, func(c contest) cell { return cell{Text: c.work} }),
		columnOf("Figure", false, contests, func(c contest) cell { return cell{Text: c.figure.label()} }),
		columnOf("Kafka", true, contests, func(c contest) cell { return c.side(c.kafka) }),
		columnOf("highwater", true, contests, func(c contest) cell { return c.side(c.ours) }),
		columnOf("Ratio", true, contests, func(c contest) cell {
			if c.isRatio() {
				return s.measured(c.Finding)
			} else if theirs := c.kafka.estimate(c.figure.metric).Median; theirs > 0 && c.Value.Exists() {
				return cell{Text: threeDigits(c.Value.Median/theirs) + "×"}
			}
			return cell{Text: absent}
		}),
	}
}

// side is one program's figure. It goes without its interval where the ratio has one.
func (c contest) side(g *group) cell {
	figure := g.cell(c.figure)
	if len(g.valid) < stats.MinSamples {
		figure.Interval = english.Plural(len(g.valid), "trial", "")
	} else if c.isRatio() {
		figure.Interval = ""
	}
	return figure
}

var boundSigns = strings.NewReplacer(">=", "≥", "<=", "≤")

func targetColumns(contests []contest) []column {
	return []column{
		columnOf("Target", true, contests, func(c contest) cell {
			target := oneLine(boundSigns.Replace(c.Check.Is))
			if c.isRatio() {
				target += "×"
			} else if c.figure.scale == 1 {
				target += " " + c.figure.unit
			} else { // The bound is in the metric's unit, and the row is not.
				target += " (" + string(c.figure.metric) + ")"
			}
			return cell{Text: target}
		}),
		columnOf("Verdict", false, contests, func(c contest) cell { return c.verdict("met", "missed") }),
	}
}

func winnerColumn(contests []contest) column {
	return columnOf("Faster", false, contests, func(c contest) cell { return c.verdict("highwater", "Kafka") })
}

func (c contest) verdict(held, didNotHold string) cell {
	switch c.Verdict {
	case predict.Held:
		return cell{Text: held}
	case predict.DidNotHold:
		return cell{Text: didNotHold, Emphasis: strong}
	}
	return cell{Text: c.Verdict.String()}
}

// contestChart turns every ratio so that more is better for highwater.
func contestChart(contests []contest) chart.Dots {
	dots := chart.Dots{
		Title:   "How many times better highwater does than Kafka",
		Heading: "A band is the 95% interval, and an open diamond the target. Left of the upright line, Kafka wins.",
		Axis:    "highwater's rate over Kafka's, or Kafka's cost over highwater's", Par: 1, Wide: true,
	}
	for _, c := range contests {
		bound, _ := predict.ParseBound(c.Check.Is) // Without one there would be no value.
		least, most := bound.Ends()
		e, target := c.Value, least
		if !c.isRatio() || !e.Exists() || c.Least <= 0 || math.IsInf(c.Most, 1) {
			continue
		}
		label := c.work
		if !c.figure.isRate() {
			label += ": " + c.figure.title
			e.Median, target = 1/e.Median, 1/most
			if e.HasInterval() {
				e.Low, e.High = 1/e.High, 1/e.Low
			}
		}
		dots.Rows = append(dots.Rows, chart.Row{
			Label: label, Text: threeDigits(e.Median) + "×", Target: max(target, 0),
			Samples: []float64{e.Median}, Median: e.Median, Low: e.Low, High: e.High,
		})
	}
	return dots
}
