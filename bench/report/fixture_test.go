package report

import (
	"bytes"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/mattn/go-runewidth"

	"github.com/highwater-log/highwater/bench/result"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sweep plans every combination of axes such as "acks=1,all". Throughput is 100 MB/s in the first repeat, and 2 more in each next one.
func sweep(repeats int, fixed map[string]string, axes ...string) *result.Run {
	settings := map[string]string{"target": "highwater", "workload": "stream", "rate": "max"}
	maps.Copy(settings, fixed)
	run := &result.Run{Manifest: result.Manifest{
		Suite:          result.Suite{Name: "cost", Question: "What does it cost?", Settings: settings},
		Configurations: []result.Configuration{{Settings: settings}},
	}}
	for _, axis := range axes {
		name, values, _ := strings.Cut(axis, "=")
		run.Suite.Sweep = append(run.Suite.Sweep, result.Axis{Name: name, Values: strings.Split(values, ",")})
		var product []result.Configuration
		for _, c := range run.Configurations {
			for value := range strings.SplitSeq(values, ",") {
				next := result.Configuration{Values: append(append([]string{}, c.Values...), value), Settings: maps.Clone(c.Settings)}
				next.Settings[name] = value
				product = append(product, next)
			}
		}
		run.Configurations = product
	}
	for i := range len(run.Configurations) * repeats {
		slot := result.Slot{Configuration: 1 + i%len(run.Configurations), Repeat: 1 + i/len(run.Configurations)}
		run.Order = append(run.Order, slot)
		run.Trials = append(run.Trials, result.Trial{Number: i + 1, Slot: slot, Valid: true, Figures: map[result.Metric]float64{
			result.MBPerSecond: float64(98 + 2*slot.Repeat), result.RecordsPerSecond: 97000, result.BrokerCPUPerGB: 4.5,
			result.AckP50: 250, result.AckP99: 1750, result.AckSamples: 1000, result.EndToEndP50: 300, result.EndToEndP99: 2000,
		}})
	}
	return run
}

func newRun(repeats int) *result.Run {
	return sweep(repeats, map[string]string{"rate": "200000"}, "acks=1,all")
}

// eachTrial calls change with every trial and its settings.
func eachTrial(run *result.Run, change func(t *result.Trial, settings map[string]string)) {
	for i := range run.Trials {
		change(&run.Trials[i], run.Configurations[run.Trials[i].Configuration-1].Settings)
	}
}

// detailOf has 1,000 latencies of each kind, and a time line of two seconds.
func detailOf(t result.Trial) result.Detail {
	random := rand.New(rand.NewPCG(1, uint64(t.Number)))
	h := hdrhistogram.New(1000, int64(time.Second), 2)
	for range 1000 {
		_ = h.RecordValue(int64(1e6 * math.Exp(random.NormFloat64())))
	}
	d := result.Detail{Latency: map[result.Series]*hdrhistogram.Histogram{result.AckLatency: h, result.EndToEndLatency: h}}
	for i := range time.Duration(20) {
		const step = 100 * time.Millisecond
		d.Timeline = append(d.Timeline, result.Sample{
			At: i * step, Elapsed: step, Sent: 100, Acked: 90 + random.Int64N(20), AckMax: time.Duration(random.Int64N(1e7)),
		})
	}
	return d
}

func store(t *testing.T, run *result.Run) (dir string) {
	t.Helper()
	dir = t.TempDir()
	w, err := result.Create(dir, run.Manifest)
	must(t, err)
	for _, trial := range run.Trials {
		must(t, w.Add(trial, detailOf(trial)))
	}
	must(t, w.End(time.Time{}))
	return dir
}

// render returns every report of the run by its file's name, and the terminal's as "terminal".
func render(t *testing.T, run *result.Run) map[string]string {
	t.Helper()
	return renderFolder(t, store(t, run))
}

func renderFolder(t *testing.T, dir string) map[string]string {
	t.Helper()
	run, err := Build(dir)
	must(t, err)
	var terminal bytes.Buffer
	must(t, Terminal(&terminal, run))
	expectPlainAndNarrow(t, terminal.String())
	reports := map[string]string{"terminal": terminal.String()}
	charts, err := fs.Glob(os.DirFS(dir), "charts/*")
	must(t, err)
	for _, name := range append(charts, "summary.csv", "bench.txt", "report.md", "report.html") {
		text, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		reports[name] = string(text)
	}
	return reports
}

// expect looks for each phrase, or for its absence if it starts with "no ", ignoring how lines are broken and padded.
func expect(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		wanted, absent := strings.CutPrefix(phrase, "no ")
		if strings.Contains(strings.Join(strings.Fields(text), " "), wanted) == absent {
			t.Errorf("want %q in\n%.8000s", phrase, text)
		}
	}
}

func expectPlainAndNarrow(t *testing.T, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if runewidth.StringWidth(line) > 100 || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("too wide, or with a control code: %q", line)
		}
	}
}
