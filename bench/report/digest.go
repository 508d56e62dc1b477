package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/highwater-log/highwater/bench/internal/predict"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	// A digest with more rows than this starts with its tables folded.
	maxDigestRows = 24
	// The most values shown against one claim, and the most comparisons told of one part.
	maxObjections, maxDigestFindings = 3, 6
)

// Digest is a run in short, for a page that presents several. Its text is Markdown, whose wording may change.
type Digest struct {
	Question string
	Score    string // how many predictions held
	Body     string // the answer, charts, tables, caveats, machine and command
	// Targets is a table of the predictions that set highwater a target beside Kafka, and TargetChart the image
	// of their ratios. Races is a table of those that only say which is the faster. Each may be empty.
	Targets, TargetChart, Races string
	Charts                      map[string][]byte // SVG files, by the paths that the text links to
}

//go:embed digest.md.tmpl
var digestSource string

var digestTemplate = template.Must(template.Must(markdownTemplate.Clone()).New("digest").Parse(digestSource))

// digestBody is what the template says.
type digestBody struct {
	Answer           string
	Claims           []claim
	Charts           []picture
	Usual            string // the settings that most parts have
	Parts            []digestPart
	Folded           bool
	Caveats          []string
	Machine, Command string
}

type claim struct {
	Verdict, Text string
	Values        []string
}

type digestPart struct {
	Name, Question, Settings string
	Findings                 []string
	Tables                   []table
}

// ReadDigest digests the run in dir. The path of each chart starts with prefix.
func ReadDigest(dir, prefix string) (*Digest, error) {
	run, err := result.Read(dir)
	if err != nil {
		return nil, err
	}
	s := summarize(run)
	charts, err := s.digestCharts(dir)
	if err != nil {
		return nil, err
	}
	d := &Digest{Question: markdownText(s.question()), Score: s.score(), Charts: map[string][]byte{}}
	for i := range charts {
		charts[i].File = fmt.Sprintf("%s-%d.svg", prefix, i+1)
		d.Charts[charts[i].File] = charts[i].SVG
	}
	usual := usualSettings(s.Suite.Parts)
	d.Body, err = digestText("body", digestBody{
		Answer: s.digestAnswer(), Claims: s.claims(), Charts: charts, Usual: spellSettings(usual), Parts: s.digestParts(usual),
		Folded: len(s.groups) > maxDigestRows, Caveats: s.ownCaveats(), Machine: s.provenance(), Command: s.Command,
	})
	if err != nil {
		return nil, err
	}
	return d, d.addContests(s, prefix+"-ratios.svg")
}

func digestText[T digestBody | table](name string, data T) (string, error) {
	var out bytes.Buffer
	err := digestTemplate.ExecuteTemplate(&out, name, data)
	return out.String(), err
}

// digestAnswer leaves it to the predictions where there are any, since they were written to answer the question.
func (s *summary) digestAnswer() string { return cmp.Or(s.score(), s.overview()) }

// claims give the values that stand against each claim.
func (s *summary) claims() (claims []claim) {
	for _, o := range predict.Judge(s.Run) {
		c := claim{Verdict: capitalized(o.Verdict.String()), Text: oneLine(o.Claim)}
		against := slices.DeleteFunc(o.Findings, func(f predict.Finding) bool { return f.Verdict == predict.Held })
		slices.SortStableFunc(against, func(a, b predict.Finding) int { return cmp.Compare(b.Verdict, a.Verdict) })
		for _, f := range against[:min(len(against), maxObjections)] {
			c.Values = append(c.Values, s.findingLine(f))
		}
		if more := len(against) - maxObjections; more > 0 {
			c.Values = append(c.Values, fmt.Sprintf("and %d more, in the full report", more))
		}
		claims = append(claims, c)
	}
	return claims
}

func (s *summary) digestParts(usual map[string]string) (parts []digestPart) {
	for i, view := range s.parts() {
		part := digestPart{Tables: view.shownTable()}
		if s.divided() {
			own := maps.Clone(s.Suite.Parts[i].Settings)
			maps.DeleteFunc(own, func(name, value string) bool { return hasSetting(usual, name, value) })
			part.Name, part.Question, part.Settings = view.part, view.question(), spellSettings(own)
		} else if view.repeated() { // Parts are small enough to be read from their tables.
			findings := view.findings(view.effects())
			part.Findings = findings[:min(len(findings), maxDigestFindings)]
		}
		parts = append(parts, part)
	}
	return parts
}

func (s *summary) repeated() bool {
	return slices.ContainsFunc(s.groups, func(g group) bool { return len(g.valid) > 1 })
}

// ownCaveats leave out those that a page states once for all its runs, and the losses that faults were meant to cause.
func (s *summary) ownCaveats() []string {
	general := slices.Concat(s.leftOut(), s.fewRepeats(), s.generatorBound(), s.setting())
	if slices.ContainsFunc(s.groups, group.hasFaults) {
		general = append(general, s.unreconciled()...)
	}
	own := slices.DeleteFunc(s.caveats(), func(caveat string) bool {
		return slices.ContainsFunc(general, func(text string) bool { return oneLine(text) == caveat })
	})
	// A digest's tables may lack the throughput, which carries the mark.
	return append(own, s.about(func(g *group) bool { return g.marked(result.GeneratorBound) },
		"The load generator, not the cluster, was the limit in %s. Such a throughput is marked "+generatorMark+".")...)
}

// provenance says in one sentence when, where and what was measured.
func (s *summary) provenance() string {
	facts := map[string]string{}
	for _, f := range s.machineFacts() {
		facts[f.Name] = f.Value
	}
	program := "highwater " + cmp.Or(s.Binary.Revision[:min(len(s.Binary.Revision), 7)], s.Binary.Version)
	if s.Binary.Modified {
		program += " with uncommitted changes"
	}
	logs := s.Machine.FileSystem
	if s.Machine.LogsInMemory {
		logs += " (logs in memory)"
	}
	machine := slices.DeleteFunc([]string{facts["CPU"], facts["Memory"], facts["System"], logs}, func(text string) bool { return text == "" })
	if kafka := facts["Kafka"]; kafka != "" {
		program += " and Kafka " + strings.Replace(kafka, ", on", " on", 1)
	}
	return oneLine(fmt.Sprintf("Measured on %s, with %s: %s.", s.Started.UTC().Format(time.DateOnly), program, strings.Join(machine, ", ")))
}
