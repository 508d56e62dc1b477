package report

import (
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"
)

func TestBenchstatReadsAValueThatEndsInANumber(t *testing.T) {
	text, err := summarize(sweep(1, nil, "target=remote-1")).benchmarks()
	must(t, err)
	reader := benchfmt.NewReader(strings.NewReader(string(text)), "bench.txt")
	if !reader.Scan() {
		t.Fatalf("no result in %q", text)
	}
	if _, parts := reader.Result().(*benchfmt.Result).Name.Parts(); string(parts[1]) != "/target=remote-1" {
		t.Errorf("benchstat would read %q", parts)
	}
}
