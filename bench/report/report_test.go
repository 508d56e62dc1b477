package report

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/perf/benchfmt"

	"github.com/highwater-log/highwater/bench/result"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRun has two configurations. Its throughput is 100 MB/s in the first repeat, and 2 more in each next one.
func newRun(repeats int) *result.Run {
	run := &result.Run{Manifest: result.Manifest{Suite: result.Suite{
		Name: "cost", Question: "What does it cost?", Sweep: []result.Axis{{Name: "acks", Values: []string{"1", "all"}}},
	}}}
	for _, acks := range run.Suite.Sweep[0].Values {
		run.Configurations = append(run.Configurations, result.Configuration{
			Values: []string{acks}, Settings: map[string]string{"target": "highwater", "rate": "200000"},
		})
	}
	for i := range 2 * repeats {
		slot := result.Slot{Configuration: 1 + i%2, Repeat: 1 + i/2}
		run.Order = append(run.Order, slot)
		run.Trials = append(run.Trials, result.Trial{Number: i + 1, Slot: slot, Valid: true, Figures: map[result.Metric]float64{
			result.MBPerSecond: float64(100 + i/2*2), result.RecordsPerSecond: 97000, result.BrokerCPUPerGB: 4.5,
			result.AckP50: 250, result.AckP99: 1750, result.AckSamples: 1000, result.EndToEndP50: 300, result.EndToEndP99: 2000,
		}})
	}
	return run
}

// render returns every report of the run by its file's name, and the terminal's as "terminal".
func render(t *testing.T, run *result.Run) map[string]string {
	t.Helper()
	dir := t.TempDir()
	w, err := result.Create(dir, run.Manifest)
	must(t, err)
	for _, trial := range run.Trials {
		must(t, w.Add(trial, result.Detail{}))
	}
	read, err := Build(dir)
	must(t, err)
	var terminal bytes.Buffer
	must(t, Terminal(&terminal, read))
	reports := map[string]string{"terminal": terminal.String()}
	for _, name := range []string{"summary.csv", "bench.txt", "report.md", "report.html"} {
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
			t.Errorf("want %q in\n%s", phrase, text)
		}
	}
}

func TestSixRepeatsGiveAnIntervalInEveryReport(t *testing.T) {
	reports := render(t, newRun(6))
	expect(t, reports["terminal"], "all 105 ±5% 0.250 ±0% 1.75 ±0%", "no needs six")
	expect(t, reports["report.md"], "| all | 105 (100–110) | 0.250 (0.250–0.250) |")
	expect(t, reports["report.html"], "105<small>100–110</small>")
	expect(t, reports["summary.csv"], "all,2,6,0,", ",105,100,110,")
}

func TestFiveRepeatsGiveNone(t *testing.T) {
	reports := render(t, newRun(5))
	expect(t, reports["terminal"], "all 104 0.250 1.75", "needs six valid repeats", "no ±")
	expect(t, reports["summary.csv"], ",104,,,", "no Inf")
}

func TestInvalidTrialsAreLeftOutAndNamed(t *testing.T) {
	run := newRun(6)
	run.Trials[1].Valid, run.Trials[1].Note, run.Trials[1].Figures[result.MBPerSecond] = false, "node 2 died", 7777
	run.Trials = run.Trials[:11]
	for name, text := range render(t, run) {
		expect(t, text, "no 7777")
		if name != "summary.csv" && name != "bench.txt" {
			expect(t, text, "Trial 2: node 2 died (acks=all)", "11 of its 12 trials finished")
		}
	}
}

func TestDoubtfulLatencyIsNoHeadline(t *testing.T) {
	run := newRun(6)
	for i := range run.Trials {
		if i%2 == 0 {
			run.Trials[i].Marks = []result.Mark{result.Saturated}
		} else {
			run.Trials[i].Figures[result.AckSamples] = 200
			run.Trials[i].Marks = []result.Mark{result.GeneratorBound}
		}
	}
	expect(t, render(t, run)["terminal"], "1 105 ±5% saturated saturated", "200000 records/s were offered and 97000 achieved",
		"all †105 ±5% 0.250 ±0% -", "† The load generator", "fewer than five records beyond it")
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "<script>x</script> | [a](http://b) *c*\n# \x1b[31m"
	run := newRun(1)
	run.Suite.Name, run.Suite.Question, run.Command, run.Configurations[0].Values[0] = text, text, text, "="+text
	run.Trials[0].Note = text
	reports := render(t, run)
	expect(t, reports["report.html"], "no <script>", "&lt;script&gt;")
	expect(t, reports["summary.csv"], `"'=<script>`)
	for line := range strings.Lines(reports["report.md"]) {
		if !strings.HasPrefix(line, "    ") {
			expect(t, line, "no <script>", "no [a]", "no *c*", "no http://", "no ; | ")
		}
	}
	if strings.ContainsFunc(reports["terminal"], func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
		t.Errorf("control codes in %q", reports["terminal"])
	}
	lines := 0
	for reader := benchfmt.NewReader(strings.NewReader(reports["bench.txt"]), "bench.txt"); reader.Scan(); lines++ {
		line, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(reader.Result())
		}
		if seconds, _ := line.Value("ack-p50-sec"); round(seconds) != 250e-6 {
			t.Errorf("benchstat would read an ack p50 of %g s", seconds)
		}
	}
	if lines != 2 {
		t.Errorf("benchstat would read %d trials of 2", lines)
	}
}

func TestTerminalFitsOneHundredColumns(t *testing.T) {
	for _, width := range []int{1, 20, 45, 59, 61, 300} {
		run := newRun(6)
		run.Suite.Question = strings.Repeat("長い質問", 60)
		run.Configurations[0].Values[0] = strings.Repeat("x", width)
		text := render(t, run)["terminal"]
		expect(t, text, "105 ±5%", "4.50 ±0%")
		for line := range strings.Lines(text) {
			if runewidth.StringWidth(strings.TrimSuffix(line, "\n")) > 100 {
				t.Errorf("a value %d wide gives the line %q", width, line)
			}
		}
	}
}
