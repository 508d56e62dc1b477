package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// headline is a metric that the tables show.
type headline struct {
	metric      result.Metric
	title, unit string
	scale       float64
}

var headlines = []headline{
	{result.MBPerSecond, "throughput", "MB/s", 1},
	{result.AckP50, "ack p50", "ms", 1e-3},
	{result.AckP99, "ack p99", "ms", 1e-3},
	{result.EndToEndP50, "e2e p50", "ms", 1e-3},
	{result.EndToEndP99, "e2e p99", "ms", 1e-3},
	{result.BrokerCPUPerGB, "broker CPU", "s/GB", 1},
	{result.CommittedMBPerSecond, "committed", "MB/s", 1},
	{result.RecordsPerSecond, "records", "per s", 1},
	{result.BacklogDrained, "backlog drained", "s", 1e-3},
}

const (
	absent        = "-"
	generatorMark = "†"
)

// column is a column of the table of results, with a cell for each configuration.
type column struct {
	metric      result.Metric // empty for a swept setting
	Title, Unit string
	Cells       []cell
}

// cell is a median, or a setting's value, with its interval spelt in two ways.
type cell struct {
	Text     string
	Interval string // "118–131"
	spread   string // "±6%"
}

// settingColumns are the columns that tell the rows apart.
func (s *summary) settingColumns() []column {
	var columns []column
	for i, axis := range s.Suite.Sweep {
		c := column{Title: oneLine(axis.Name)}
		for _, g := range s.groups {
			c.Cells = append(c.Cells, cell{Text: oneLine(g.Values[i])})
		}
		columns = append(columns, c)
	}
	return columns
}

// figureColumns are the headlines that any configuration has.
func (s *summary) figureColumns() []column {
	var columns []column
	for _, h := range headlines {
		c := column{metric: h.metric, Title: h.title, Unit: h.unit}
		for _, g := range s.groups {
			c.Cells = append(c.Cells, g.cell(h))
		}
		if slices.ContainsFunc(c.Cells, func(c cell) bool { return c.Text != absent }) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (g *group) cell(h headline) cell {
	e := g.estimate(h.metric)
	_, isLatency := percentiles[h.metric]
	switch {
	case len(g.valid) == 0 && len(g.invalid) > 0 && h.metric == result.MBPerSecond:
		return cell{Text: "invalid"}
	case !e.Exists():
		return cell{Text: absent}
	case isLatency && g.marked(result.Saturated):
		return cell{Text: "saturated"}
	}
	c := cell{Text: threeDigits(e.Median * h.scale)}
	if h.metric == result.MBPerSecond && g.marked(result.GeneratorBound) {
		c.Text = generatorMark + c.Text
	}
	if e.HasInterval() {
		c.Interval, c.spread = threeDigits(e.Low*h.scale)+"–"+threeDigits(e.High*h.scale), spread(e)
	}
	return c
}

// spread rounds up, so that what is shown contains the interval.
func spread(e stats.Estimate) string {
	if share := e.Spread(); share > 9.99 {
		return "wide"
	}
	return fmt.Sprintf("±%.0f%%", math.Ceil(100*e.Spread()))
}

// threeDigits spells v to three significant digits, or as a whole number if it has more.
func threeDigits(v float64) string {
	decimals := 0
	for limit := 99.95; v != 0 && math.Abs(v) < limit && decimals < 6; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// oneLine makes a user's text safe for a terminal or a table's cell.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
