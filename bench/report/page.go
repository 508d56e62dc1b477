package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
)

// maxOpenRows is the longest table of figures that does not start folded.
const maxOpenRows = 40

// page is what report.md and report.html both say.
type page struct {
	Name, Question    string
	Overview          string
	Verdicts          []string
	Findings, Caveats []string
	FindingsMeaning   string
	Sections          []section
	Settings, Machine []fact
	Command           string
}

// section is left out if it has no answer, charts or tables.
type section struct {
	Title  string // the program's own words
	Notes  []string
	Charts []picture
	Tables []table

	// These are for the sections of a part.
	Heading, Link string // in place of the title, above it and in the list of contents
	Overview      string
	Findings      []string
	Minor         bool // it lies within the one before
	prefix        string
}

func (sec section) empty() bool { return sec.Overview == "" && len(sec.Charts)+len(sec.Tables) == 0 }

type picture struct {
	Title string
	File  string // in the folder of charts
	SVG   []byte
	Wide  bool   // too wide for a column of the page
	Table *table // goes with it
}

type table struct {
	Caption string
	Folded  string // if set, what the reader opens to see it
	Columns []column
	Rows    int
}

func newTable(columns []column) table { return table{Columns: columns, Rows: len(columns[0].Cells)} }

// ID names the section in links and in the files of its charts.
func (sec section) ID() string {
	return sec.prefix + strings.ReplaceAll(strings.ToLower(sec.Title), " ", "-")
}

func (sec *section) addChart(title string, svg []byte) *picture {
	sec.Charts = append(sec.Charts, picture{Title: title, File: fmt.Sprintf("%s-%d.svg", sec.ID(), len(sec.Charts)+1), SVG: svg})
	return &sec.Charts[len(sec.Charts)-1]
}

func (s *summary) page(dir string) (*page, error) {
	effects := s.effects()
	body, err := s.body(dir, effects)
	if err != nil {
		return nil, err
	}
	profiles, err := s.profileSection(dir)
	if err != nil {
		return nil, err
	}
	p := &page{
		Name: oneLine(s.Suite.Name), Question: s.question(),
		Overview: s.overview(), Verdicts: s.verdictLines(), Findings: s.findings(effects), Caveats: s.caveats(),
		Sections: slices.Concat([]section{s.predictionSection()}, body, []section{profiles, s.ombSection()}),
		Settings: s.settingFacts(), Machine: s.machineFacts(), Command: s.Command,
	}
	if len(effects) > 0 {
		p.FindingsMeaning = "Ranges in brackets are 95% intervals."
	}
	if slices.ContainsFunc(effects, func(e *effect) bool { return len(e.pairs) > 1 }) {
		p.FindingsMeaning += " A ratio is the geometric mean over the other swept settings."
	}
	if slices.ContainsFunc(effects, (*effect).inconclusive) {
		p.FindingsMeaning += " The comparisons below say what would settle an open case."
	}
	p.Sections = slices.DeleteFunc(p.Sections, section.empty)
	return p, nil
}

func (s *summary) body(dir string, effects []*effect) ([]section, error) {
	if s.divided() {
		return s.partSections(dir)
	}
	sections, err := s.sections(dir, effects)
	if len(s.Suite.Figures) > 0 {
		sections = slices.Insert(sections, 0, section{Title: "Figures", Tables: s.shownTable()})
	}
	return sections, err
}

// sections are the charts and tables of one sweep.
func (s *summary) sections(dir string, effects []*effect) ([]section, error) {
	read := func(trial int) (result.Detail, error) { return result.ReadDetail(dir, trial) }
	percentiles, err := s.percentileSection(read)
	if err != nil {
		return nil, err
	}
	timeline, err := s.timelineSection(read)
	if err != nil {
		return nil, err
	}
	charts := []section{s.chosenCharts(), percentiles, s.loadSection(), timeline}
	if len(s.Suite.Figures) == 0 {
		charts = []section{s.throughputSection(), percentiles, s.loadSection(), timeline, s.cpuSection()}
	}
	return append(charts, s.comparisonSection(effects), s.figureSection()), nil
}

func (s *summary) figureSection() section {
	sec := section{Title: "All figures", Notes: []string{
		"Each is the median over repeats, with its 95% interval where there is one. " + s.latencyMeaning() +
			" MB is a million bytes of record values. Lateness is how long after its due time the generator turned to a record.",
	}}
	outran := slices.Contains(s.telling(), committed)
	shown := slices.DeleteFunc(slices.Clone(s.headlines()), func(h headline) bool { return h == committed && !outran })
	if figures := s.figureColumns(slices.Concat(s.withFaults(shown), generatorFigures)); len(figures) > 0 {
		t := newTable(append(s.settingColumns(), figures...))
		if s.part != "" {
			t.Folded = "The table"
		}
		sec.Tables = []table{foldedIfLong(t, "configurations")}
	}
	return sec
}

func (s *summary) ombSection() section {
	sec := section{Title: "OMB keys", Notes: []string{"What became of each key of the OpenMessaging Benchmark's files."}}
	columns := []column{{Title: "place"}, {Title: "key"}, {Title: "value"}, {Title: "fate"}, {Title: "effect"}}
	for _, key := range s.OMB {
		for i, text := range []string{key.Place, key.Name, key.Value, string(key.Fate), key.Effect} {
			columns[i].Cells = append(columns[i].Cells, cell{Text: oneLine(text)})
		}
	}
	if t := newTable(columns); t.Rows > 0 {
		t.Folded = fmt.Sprintf("All %d keys", t.Rows)
		sec.Tables = []table{t}
	}
	return sec
}

func (s *summary) latencyMeaning() string {
	if len(s.where((*group).streams)) == 0 {
		return ""
	}
	return "Latency counts from when a record was due, to its acknowledgement (ack) or to a consumer (e2e)."
}
