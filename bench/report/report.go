// Package report presents a run: in the terminal, in Markdown and HTML, and as
// summary.csv and bench.txt. Each is a pure function of the run's folder, so a
// report can always be rebuilt, byte for byte. It also compares two runs.
// docs/comparing.md explains what the reports show.
package report

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/result"
)

const chartFolder = "charts"

// chartName matches the files that sections write, and so spares a reader's own.
var chartName = regexp.MustCompile(`^(part-\d+-)?(charts|throughput|latency-[a-z-]+|time-line|cpu-per-gb|profiles)-\d+\.svg$`)

// Build reads the run in dir and writes there the files that derive from it.
func Build(dir string) (*result.Run, error) {
	run, err := result.Read(dir)
	if err != nil {
		return nil, err
	}
	s := summarize(run)
	p, err := s.page(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range []struct {
		name   string
		render func() ([]byte, error)
	}{
		{"summary.csv", s.csv},
		{"bench.txt", s.benchmarks},
		{"report.md", p.markdown},
		{"report.html", p.html},
	} {
		content, err := file.render()
		if err != nil {
			return nil, err
		}
		if err := durable.Replace(dir, file.name, content); err != nil {
			return nil, err
		}
	}
	return run, p.writeCharts(filepath.Join(dir, chartFolder))
}

// writeCharts also removes those that an earlier report had and this one lacks.
func (p *page) writeCharts(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var names []string
	for _, sec := range p.Sections {
		for _, c := range sec.Charts {
			if err := durable.Replace(dir, c.File, c.SVG); err != nil {
				return err
			}
			names = append(names, c.File)
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); chartName.MatchString(name) && !slices.Contains(names, name) {
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
