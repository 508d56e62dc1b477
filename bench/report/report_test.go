package report

import (
	"encoding/xml"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/highwater-log/highwater/bench/result"
)

func TestSixRepeatsGiveAnIntervalInEveryReport(t *testing.T) {
	reports := render(t, newRun(6))
	expect(t, reports["terminal"], "all 105 ±5% 0.250 ±0% 1.75 ±0%", "no needs six")
	expect(t, reports["report.md"], "| all | 105<br><sub>100–110</sub> | 0.250<br><sub>0.250–0.250</sub> |")
	expect(t, reports["report.html"], "105<small>100–110</small>")
	expect(t, reports["summary.csv"], "all,2,6,0,", ",105,100,110,")
}

func TestFiveRepeatsGiveNone(t *testing.T) {
	reports := render(t, newRun(5))
	expect(t, reports["terminal"], "all 104 0.250 1.75", "needs six valid repeats", "no ±")
	expect(t, reports["summary.csv"], ",104,,,", "no Inf")
}

func TestOneRepeatIsEnoughOnlyForYesOrNo(t *testing.T) {
	run := newRun(1)
	eachTrial(run, func(t *result.Trial, _ map[string]string) { t.Figures[result.Lost] = float64(t.Configuration) })
	run.Suite.Figures = []result.Metric{result.Lost, result.AckP50}
	expect(t, render(t, run)["report.md"], "no needs six", "no needs 2 repeats", "no may be noise")
	run.Suite.Figures = []result.Metric{result.AckP50, result.Lost}
	expect(t, render(t, run)["report.md"], "needs six", "needs 2 repeats")

	run = inParts()
	run.Suite.Parts[1].Figures = []result.Metric{result.MBPerSecond}
	run.Order, run.Trials = run.Order[:4], run.Trials[:4]
	expect(t, render(t, run)["terminal"], "there are fewer in part=wait linger.ms=0; part=wait linger.ms=5.")
}

func TestInvalidTrialsAreLeftOutAndNamed(t *testing.T) {
	run := newRun(6)
	run.Trials[1].Valid, run.Trials[1].Note, run.Trials[1].Figures[result.MBPerSecond] = false, "node 2 died", 7777
	run.Trials = run.Trials[:11]
	for name, text := range render(t, run) {
		expect(t, text, "no 7777")
		if name == "terminal" || strings.HasPrefix(name, "report.") {
			expect(t, text, "Trial 2: node 2 died (acks=all)", "11 of its 12 trials finished", "rerun --resume")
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

func TestConsumersThatFallBehindAreACaveat(t *testing.T) {
	run := sweep(1, map[string]string{"subscriptions": "2"}, "rate=max,97000")
	caveatsReading := func(rate float64) string {
		eachTrial(run, func(t *result.Trial, _ map[string]string) {
			t.Figures[result.CommittedRecordsPerSecond], t.Figures[result.ConsumedRecordsPerSecond] = 97000, 2*rate
		})
		return strings.Join(summarize(run).caveats(), " ")
	}
	expect(t, caveatsReading(97000), "no Consumers fell behind")
	run.Trials[1].Marks = []result.Mark{result.Saturated}
	expect(t, caveatsReading(50000), "Consumers fell behind in rate=max,", "97000 achieved (50000 by consumers)")
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "<script>x</script> | [a](http://b) *c*\n# \x1b[31m"
	run := newRun(1)
	run.Suite.Name, run.Suite.Question, run.Command, run.Configurations[0].Values[0] = text, text, text, "="+text
	run.Trials[0].Note, run.Suite.Sweep[0].Name = text, text
	reports := render(t, run)
	expect(t, reports["report.html"], "no <script>", "&lt;script&gt;")
	expect(t, reports["summary.csv"], `"'=<script>`)
	for line := range strings.Lines(reports["report.md"]) {
		if !strings.HasPrefix(line, "    ") {
			expect(t, line, "no <script>", "no [a]", "no *c*", "no http://", "no ; | ")
		}
	}
	for name, svg := range reports {
		if strings.HasSuffix(name, ".svg") {
			expect(t, svg, "no <script>")
			must(t, xml.Unmarshal([]byte(svg), new(struct{})))
		}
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
		expectPlainAndNarrow(t, text)
	}
}
