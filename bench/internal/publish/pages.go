package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/report"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	chartFolder   = "docs/charts"
	headlineSuite = "kafka"

	readmeStart = "<!-- Generated from results/ by make pages -->\n"
	readmeEnd   = "<!-- End of generated text -->\n"
)

//go:embed benchmarks.md.tmpl
var templateSource string

var templates = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join, "contains": strings.Contains}).Parse(templateSource))

// overview is what the templates say.
type overview struct {
	Suites       []published
	Missing      []string
	Headline     *report.Digest
	Reservations []string // about the headline
	Cores        string   // of the headline's machine, or else of the first suite's
}

type published struct {
	Name, CutShort string
	*report.Digest
}

func (repo repository) readResults() (o overview, _ error) {
	names, err := suiteNames()
	if err != nil {
		return o, err
	}
	for _, name := range names {
		dir := repo.path(resultsFolder, name)
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			o.Missing = append(o.Missing, name)
			continue
		}
		run, err := result.Read(dir)
		if err != nil {
			return o, err
		}
		digest, err := report.ReadDigest(dir, path.Join(chartFolder, name))
		if err != nil {
			return o, err
		}
		if name == headlineSuite && digest.Targets != "" {
			o.Headline, o.Reservations = digest, reservations(run)
		}
		if name == headlineSuite || o.Cores == "" {
			o.Cores = inWords(run.Machine.Cores)
		}
		o.Suites = append(o.Suites, published{name, cutShort(run), digest})
	}
	return o, nil
}

func inWords(n int) string {
	if words := []string{2: "two", "three", "four", "five", "six", "seven", "eight"}; n >= 2 && n < len(words) {
		return words[n]
	}
	return fmt.Sprint(n)
}

// pages returns every file that derives from results/, by its path in the repository.
func (repo repository) pages() (map[string][]byte, error) {
	o, err := repo.readResults()
	if err != nil {
		return nil, err
	}
	readme, err := os.ReadFile(repo.path("README.md"))
	if err != nil {
		return nil, err
	}
	before, rest, _ := strings.Cut(string(readme), readmeStart)
	_, after, marked := strings.Cut(rest, readmeEnd)
	if !marked {
		return nil, fmt.Errorf("README.md must have the line %q, and later %q", readmeStart, readmeEnd)
	}
	var benchmarks, headline bytes.Buffer
	if err := errors.Join(templates.ExecuteTemplate(&benchmarks, "BENCHMARKS.md", o), templates.ExecuteTemplate(&headline, "README.md", o)); err != nil {
		return nil, err
	}
	files := map[string][]byte{
		"BENCHMARKS.md": benchmarks.Bytes(),
		"README.md":     []byte(before + readmeStart + headline.String() + readmeEnd + after),
	}
	for _, s := range o.Suites {
		for name, svg := range s.Charts {
			if bytes.Contains(benchmarks.Bytes(), []byte("("+name+")")) {
				files[name] = svg
			}
		}
	}
	return files, nil
}

// stale lists the files that differ from their pages, and the charts that no page has.
func (repo repository) stale(pages map[string][]byte) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		if content, err := os.ReadFile(repo.path(name)); err != nil || !bytes.Equal(content, pages[name]) {
			names = append(names, name)
		}
	}
	charts, _ := fs.Glob(os.DirFS(repo.path()), chartFolder+"/*.svg") // Only a malformed pattern fails.
	return append(names, slices.DeleteFunc(charts, func(name string) bool { return pages[name] != nil })...)
}

func (repo repository) writePages() error {
	pages, err := repo.pages()
	if err != nil {
		return err
	}
	for _, name := range repo.stale(pages) {
		dir, file := filepath.Split(repo.path(name))
		if pages[name] == nil {
			err = os.Remove(repo.path(name))
		} else if err = os.MkdirAll(filepath.Clean(dir), 0o777); err == nil {
			err = durable.Replace(dir, file, pages[name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
