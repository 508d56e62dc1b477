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

var (
	throughput  = headline{result.MBPerSecond, "throughput", "MB/s", 1}
	committed   = headline{result.CommittedMBPerSecond, "committed", "MB/s", 1}
	records     = headline{result.RecordsPerSecond, "records", "per s", 1}
	ackP50      = headline{result.AckP50, "ack p50", "ms", 1e-3}
	ackP99      = headline{result.AckP99, "ack p99", "ms", 1e-3}
	endToEndP50 = headline{result.EndToEndP50, "e2e p50", "ms", 1e-3}
	endToEndP99 = headline{result.EndToEndP99, "e2e p99", "ms", 1e-3}
	brokerCPU   = headline{result.BrokerCPUPerGB, "broker CPU", "s/GB", 1}
	drained     = headline{result.BacklogDrained, "backlog drained", "s", 1e-3}
	memory      = headline{result.BrokerMemory, "memory", "MB", 1}
	compression = headline{result.CompressionRatio, "compression", "ratio", 1}

	headlines = []headline{throughput, ackP50, ackP99, endToEndP50, endToEndP99, brokerCPU, memory, committed, records, drained, compression}

	// These say how far to trust the others, and are not compared.
	generatorFigures = []headline{
		{result.GeneratorCPUPerGB, "generator CPU", "s/GB", 1},
		{result.LatenessP99, "lateness p99", "ms", 1e-3},
	}

	// A seek is counted by reads, and the time of one is stored as an end-to-end latency.
	seekRate      = headline{result.RecordsPerSecond, "throughput", "reads/s", 1}
	readP50       = headline{result.EndToEndP50, "read p50", "ms", 1e-3}
	readP99       = headline{result.EndToEndP99, "read p99", "ms", 1e-3}
	seekHeadlines = []headline{seekRate, readP50, readP99, brokerCPU, memory}
)

// headlines are those that suit the workload, the throughput first.
func (s *summary) headlines() []headline {
	if s.seeks() {
		return seekHeadlines
	}
	return headlines
}

// telling leaves out the headlines that would only repeat the throughput, and memory unless
// clusters differ: the configurations that share one inherit each other's.
func (s *summary) telling() []headline {
	outran := len(s.where(outranReplication)) > 0
	clusters := partition(s.groups, func(g group) string { return fmt.Sprint(g.Settings["target"], g.Settings["brokers"], g.Broker) })
	return slices.DeleteFunc(slices.Clone(s.headlines()), func(h headline) bool {
		return h == records || h == committed && !outran || h == memory && len(clusters) == 1
	})
}

func (h headline) isRate() bool {
	return h == throughput || h == committed || h == records || h == seekRate
}

// label is the title with the unit, if there is one.
func (h headline) label() string { return strings.TrimSuffix(h.title+", "+h.unit, ", ") }

// spell shows a count whole, and anything else to three digits.
func (h headline) spell(v float64) string {
	if h.unit == "" || h.unit == lost.unit {
		return count(v)
	}
	return threeDigits(v)
}

// count spells a whole number exactly, and so the median of two.
func count(v float64) string {
	if 2*v == math.Trunc(2*v) {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return threeDigits(v)
}

const (
	absent        = "-"
	invalid       = "invalid"
	generatorMark = "†"
)

// column is a column of the table of results, with a cell for each configuration.
type column struct {
	Title, Unit string
	Figure      bool // aligned to the right
	Cells       []cell
}

// cell is a median, or a setting's value, with its interval spelt in two ways.
type cell struct {
	Text     string
	Emphasis emphasis
	Interval string // "118–131"
	spread   string // "±6%"
	Verdict  string
	Note     string
}

// emphasis is how much a cell stands out, by its class in the page's style sheet.
type emphasis string

const (
	strong emphasis = "strong"
	faint  emphasis = "faint"
)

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
func (s *summary) figureColumns(headlines []headline) []column {
	var columns []column
	for _, h := range headlines {
		c := column{Title: h.title, Unit: h.unit, Figure: true}
		for _, g := range s.groups {
			one := g.cell(h)
			if len(s.Suite.Figures) > 0 && h.metric == s.Suite.Figures[0] && g.allInvalid() {
				one.Text = invalid
			}
			c.Cells = append(c.Cells, one)
		}
		if slices.ContainsFunc(c.Cells, func(c cell) bool { return c.Text != absent }) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (g *group) cell(h headline) cell {
	e := g.estimate(h.metric)
	leads := h == throughput || h == seekRate
	switch {
	case g.allInvalid() && leads:
		return cell{Text: invalid}
	case !e.Exists():
		return cell{Text: absent}
	case g.swamped(h.metric):
		return cell{Text: "saturated"}
	}
	spell := h.spell
	c := cell{Text: spell(e.Median * h.scale)}
	if (leads || h == records) && g.marked(result.GeneratorBound) {
		c.Text = generatorMark + c.Text
	}
	if e.HasInterval() {
		c.Interval, c.spread = spell(e.Low*h.scale)+"–"+spell(e.High*h.scale), spread(e)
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
