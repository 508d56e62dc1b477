package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	htmltemplate "html/template"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/dustin/go-humanize"
)

const latencyMeaning = "Latency counts from when a record was due, to its acknowledgement (ack) or to a consumer (e2e)."

var (
	//go:embed report.md.tmpl
	markdownSource string
	//go:embed report.html.tmpl
	htmlSource string

	markdownTemplate = template.Must(template.New("report.md").Funcs(template.FuncMap{
		"text": markdownText,
		"code": func(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") },
	}).Parse(markdownSource))
	htmlTemplate = htmltemplate.Must(htmltemplate.New("report.html").Parse(htmlSource))
)

// page is what report.md and report.html both say.
type page struct {
	Name, Question string
	Caveats        []string
	Axes, Figures  []column
	Rows           int
	Meaning        string
	Settings       []fact
	Machine        []fact
	Command        string
}

type fact struct{ Name, Value string }

func (s *summary) page() page {
	p := page{
		Name: oneLine(s.Suite.Name), Question: oneLine(s.Suite.Question),
		Caveats: s.caveats(), Axes: s.settingColumns(), Figures: s.figureColumns(), Rows: len(s.groups),
		Meaning: "Each figure is the median over repeats, with its 95% interval where there is one. " + latencyMeaning +
			" MB is a million bytes of record values.",
		Machine: s.machineFacts(), Command: s.Command,
	}
	for _, name := range slices.Sorted(maps.Keys(s.Suite.Settings)) {
		p.Settings = append(p.Settings, fact{oneLine(name), oneLine(s.Suite.Settings[name])})
	}
	return p
}

func (s *summary) machineFacts() []fact {
	m, b := s.Machine, s.Binary
	revision := b.Revision
	if b.Modified {
		revision += ", with uncommitted changes"
	}
	facts := []fact{
		{"Started", s.Started.UTC().Format(time.DateTime) + " UTC"},
		{"Trials", fmt.Sprintf("%d, in an order shuffled within each repeat from seed %d", len(s.Trials), s.Seed)},
		{"CPU", fmt.Sprintf("%d cores of %s", m.Cores, cmp.Or(m.CPU, m.Arch))},
		{"Memory", humanize.IBytes(m.MemoryBytes)},
		{"System", m.OS + "/" + m.Arch + " " + m.Kernel},
		{"File system", m.FileSystem},
		{"highwater", b.Version + ", built with " + b.Go},
		{"Revision", revision},
		{"Binary's SHA-256", b.SHA256},
	}
	for i := range facts {
		facts[i].Value = oneLine(facts[i].Value)
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

func (s *summary) markdown() ([]byte, error) {
	var out bytes.Buffer
	err := markdownTemplate.Execute(&out, s.page())
	return out.Bytes(), err
}

func (s *summary) html() ([]byte, error) {
	var out bytes.Buffer
	err := htmlTemplate.Execute(&out, s.page())
	return out.Bytes(), err
}

var (
	// Markup anywhere in a line, and what code hosts turn into a link, a mention or a formula.
	markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]|#~!$@]|://|\\bwww\\.")
	markdownTags   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// markdownText keeps one line of text from being read as markup. The template never starts a line with it.
func markdownText(text string) string {
	return markdownTags.Replace(markdownSyntax.ReplaceAllStringFunc(text, func(match string) string {
		return match[:len(match)-1] + `\` + match[len(match)-1:]
	}))
}
