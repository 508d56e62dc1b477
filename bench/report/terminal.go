package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	terminalWidth = 100
	// Settings that need more room than this give way to numbered rows and a legend.
	maxSettingsWidth = 60
	gutter           = "  "
)

// Terminal writes the run's tables, findings, predictions and caveats as plain text, at most 100 columns wide.
func Terminal(w io.Writer, run *result.Run) error {
	s := summarize(run)
	paragraphs := [][]string{wrap(oneLine(s.Suite.Question), "", "")}
	if s.divided() {
		for _, part := range s.parts() {
			paragraphs = append(paragraphs, wrap(part.heading(), "Part ", "  "), part.terminalTable(), part.terminalFindings())
		}
		paragraphs = append(paragraphs, s.terminalKey())
	} else if table := s.terminalTable(); len(table) > 0 {
		paragraphs = append(paragraphs, table, s.terminalKey(), s.terminalFindings())
	} else {
		paragraphs = append(paragraphs, s.terminalFindings())
	}
	var caveats []string
	for _, caveat := range s.caveats() {
		caveats = append(caveats, wrap(caveat, "- ", "  ")...)
	}
	var texts []string
	for _, lines := range append(paragraphs, wrap(s.score(), "", ""), s.terminalPredictions(), caveats) {
		if text := strings.Trim(strings.Join(lines, "\n"), "\n"); text != "" {
			texts = append(texts, text)
		}
	}
	_, err := fmt.Fprintln(w, strings.Join(texts, "\n\n"))
	return err
}

func (s *summary) terminalTable() []string {
	figures := s.figureColumns(s.shown())
	if len(figures) == 0 {
		return nil
	}
	return s.terminalTables(figures)
}

func (s *summary) terminalKey() []string {
	key := "Medians over repeats. "
	if slices.ContainsFunc(s.groups, func(g group) bool { return len(g.valid) >= stats.MinSamples }) {
		key = "Medians over repeats; ± reaches the farther end of the 95% interval. "
	}
	return wrap(key+s.latencyMeaning(), "", "")
}

func (s *summary) terminalFindings() (lines []string) {
	for _, finding := range s.findings(s.effects()) {
		lines = append(lines, wrap(finding, "", "  ")...)
	}
	return lines
}

// terminalTables lays the figures beside the settings, in as many tables as the width demands.
func (s *summary) terminalTables(figures []column) []string {
	var settings block
	for _, c := range s.settingColumns() {
		settings = settings.beside(settingBlock(c))
	}
	var legend []string
	if settings.width() > maxSettingsWidth {
		numbers := column{Title: "#"}
		legend = []string{""}
		for _, g := range s.groups {
			numbers.Cells = append(numbers.Cells, cell{Text: strconv.Itoa(g.number)})
			legend = append(legend, wrap(oneLine(g.label), fmt.Sprintf("%4d: ", g.number), "      ")...)
		}
		settings = settingBlock(numbers)
	}
	var lines []string
	table := settings
	for _, c := range figures {
		next := figureBlock(c)
		if table.beside(next).width() > terminalWidth {
			lines = append(lines, table.lines()...)
			table = settings
		}
		table = table.beside(next)
	}
	return slices.Concat(lines, table.lines(), legend)
}

// block is a rectangle of text: two lines of heading, then a line for each configuration.
type block []string

func settingBlock(c column) block {
	b := block{"", c.Title}
	// A long name is broken after the dot nearest its middle.
	for i, r := range c.Title {
		if r == '.' && len(c.Title) > 12 && max(i+1, len(c.Title)-i-1) < max(len(b[0]), len(b[1])) {
			b = block{c.Title[:i+1], c.Title[i+1:]}
		}
	}
	for _, cell := range c.Cells {
		b = append(b, cell.Text)
	}
	return b.fill(runewidth.FillRight)
}

func figureBlock(c column) block {
	var spreads block
	for _, cell := range c.Cells {
		spreads = append(spreads, strings.TrimRight(" "+cell.spread, " "))
	}
	b := block{c.Title, c.Unit}
	for i, spread := range spreads.fill(runewidth.FillRight) {
		b = append(b, c.Cells[i].Text+spread)
	}
	return b.fill(runewidth.FillLeft)
}

func (b block) width() (width int) {
	for _, line := range b {
		width = max(width, runewidth.StringWidth(line))
	}
	return width
}

func (b block) fill(pad func(string, int) string) block {
	width := b.width()
	for i, line := range b {
		b[i] = pad(line, width)
	}
	return b
}

func (b block) beside(right block) block {
	joined := slices.Clone(right)
	for i, line := range b {
		joined[i] = line + gutter + right[i]
	}
	return joined
}

// lines returns the block as a table, with an empty line above it.
func (b block) lines() []string {
	lines := []string{""}
	for _, line := range slices.Insert(slices.Clone(b), 2, strings.Repeat("-", b.width())) {
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// wrap breaks text between words, and within any word that is wider than a line.
func wrap(text, first, indent string) []string {
	room := terminalWidth - len(indent)
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		for piece := range strings.SplitSeq(runewidth.Wrap(word, room), "\n") {
			if line != "" && runewidth.StringWidth(line+" "+piece) > room {
				lines, line, first = append(lines, first+line), "", indent
			}
			line = strings.TrimPrefix(line+" "+piece, " ")
		}
	}
	return append(lines, first+line)
}
