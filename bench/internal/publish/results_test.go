package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/highwater-log/highwater/bench"
	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/report"
	"github.com/highwater-log/highwater/bench/result"
)

// These tests are of the project's own results/.
const project repository = "../../.."

func TestPagesAreWhatTheResultsGive(t *testing.T) {
	pages, err := project.pages()
	must(t, err)
	if stale := project.stale(pages); len(stale) > 0 {
		t.Errorf("%v differ from what results/ gives: run make pages", stale)
	}
}

func TestResultsAreSmallAndAnonymous(t *testing.T) {
	const limit = 15_000_000
	suites, err := suiteNames()
	must(t, err)
	size := 0
	for _, dir := range publishedRuns(t) {
		if !slices.Contains(suites, filepath.Base(dir)) {
			t.Errorf("%s belongs to no built-in suite", dir)
		}
		kept := os.DirFS(copyKept(t, dir))
		must(t, checkAnonymous(kept, "")) // The host's name was looked for on that host.
		must(t, eachFile(kept, ".", func(_ string, content []byte) error { size += len(content); return nil }))
	}
	if size >= limit {
		t.Errorf("results/ holds %d bytes, and must stay under %d", size, limit)
	}
}

func TestResultsCanBeReportedRepeatedAndCompared(t *testing.T) {
	for _, dir := range publishedRuns(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			dir := copyKept(t, dir)
			run, err := result.Read(dir)
			must(t, err)
			if len(run.Trials) != len(run.Order) {
				t.Errorf("it has %d of its %d trials", len(run.Trials), len(run.Order))
			}
			_, err = bench.PrepareRerun(bench.Rerun{Dir: dir}, bench.Options{})
			must(t, err)
			_, err = result.ReadDetail(dir, len(run.Trials))
			must(t, err)
			if len(run.Trials) > 30 { // Under the race detector, the large runs' reports would take minutes.
				return
			}
			_, err = report.Build(dir)
			must(t, err)
			comparison, err := report.Compare(dir, dir)
			must(t, err)
			must(t, comparison.Err())
		})
	}
}

func publishedRuns(t *testing.T) []string {
	t.Helper()
	dirs, err := filepath.Glob(project.path(resultsFolder, "[a-z]*"))
	must(t, err)
	return dirs
}

// copyKept copies a published run without the reports that a reader may have built in it.
func copyKept(t *testing.T, dir string) string {
	t.Helper()
	to := t.TempDir()
	for _, pattern := range []string{"run.json", "trials.csv", "trials.zip", "payloads/*"} {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		must(t, err)
		for _, name := range names {
			content, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o777))
			must(t, durable.Replace(to, name, content))
		}
	}
	return to
}
