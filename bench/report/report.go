// Package report presents a run: in the terminal, in Markdown and HTML, and as
// summary.csv and bench.txt. Each is a pure function of the run's folder, so a
// report can always be rebuilt, byte for byte.
package report

import (
	"github.com/highwater-log/highwater/bench/result"
)

// Build reads the run in dir and writes there the files that derive from it.
func Build(dir string) (*result.Run, error) {
	run, err := result.Read(dir)
	if err != nil {
		return nil, err
	}
	s := summarize(run)
	for _, file := range []struct {
		name   string
		render func() ([]byte, error)
	}{
		{"summary.csv", s.csv},
		{"bench.txt", s.benchmarks},
		{"report.md", s.markdown},
		{"report.html", s.html},
	} {
		content, err := file.render()
		if err != nil {
			return nil, err
		}
		if err := result.WriteFile(dir, file.name, content); err != nil {
			return nil, err
		}
	}
	return run, nil
}
