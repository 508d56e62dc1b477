package report

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/highwater-log/highwater/bench/result"
)

// inParts has a part that sweeps acks, in which acks=1 loses 7 records and is twice as fast, and one that sweeps linger.ms.
func inParts() *result.Run {
	run := sweep(6, nil, "part=loss,wait", "acks=1,all")
	acks, linger := run.Suite.Sweep[1], result.Axis{Name: "linger.ms", Values: []string{"0", "5"}}
	run.Suite.Sweep = append(run.Suite.Sweep, linger)
	for i, values := range []string{"loss 1 0", "loss all 0", "wait all 0", "wait all 5"} {
		run.Configurations[i].Values = strings.Fields(values)
	}
	run.Suite.Parts = []result.Part{
		{Name: "loss", Question: "What is lost?", Sweep: []result.Axis{acks}, Figures: []result.Metric{result.Lost, result.MBPerSecond}},
		{Name: "wait", Sweep: []result.Axis{linger}, Settings: map[string]string{"acks": "all"}, Figures: []result.Metric{result.ISRShrinks}},
	}
	run.Suite.Predictions = []result.Prediction{
		{Claim: "Nothing is lost.", Checks: []result.Check{{Figure: result.Lost, Is: "= 0", Cases: []result.Case{{Configuration: 1}, {Configuration: 2}}}}},
		{Claim: "It is faster.", Checks: []result.Check{{Figure: result.MBPerSecond, Is: "> 1.5", Over: "acks=all", Cases: []result.Case{{Configuration: 1, Partner: 2}}}}},
		{Claim: "It is fast.", Checks: []result.Check{{Figure: result.MBPerSecond, Is: "> 105", Cases: []result.Case{{Configuration: 3}}}}},
		{Claim: "Kafka agrees.", Checks: []result.Check{{Figure: result.Lost, Is: "= 0", Where: "target=kafka"}}},
	}
	for i := range run.Trials {
		t := &run.Trials[i]
		t.Figures[result.Lost], t.Figures[result.ISRShrinks] = 0, 3
		if t.Configuration == 1 {
			t.Figures[result.Lost], t.Figures[result.MBPerSecond] = 7, 2*t.Figures[result.MBPerSecond]
		}
	}
	return run
}

func TestEveryReportSaysWhetherEachPredictionHeld(t *testing.T) {
	reports := render(t, inParts())
	for _, name := range []string{"terminal", "report.md", "report.html"} {
		expect(t, reports[name], "Of 4 predictions, 1 held, 1 did not hold, 1 was inconclusive and 1 was not measured.",
			"Did not hold: Nothing is lost.", "Held: It is faster.", "Inconclusive: It is fast.", "Not measured: Kafka agrees.", "210 against 105")
	}
	expect(t, reports["terminal"], "part=loss acks=1: lost was 7, predicted = 0: did not hold", "was 105 (100–110), predicted > 105: inconclusive")
}

func TestRoundingNeverCarriesAValueAcrossItsBound(t *testing.T) {
	run := inParts()
	for i := range run.Trials {
		run.Trials[i].Figures[result.MBPerSecond] = 105.02
	}
	expect(t, render(t, run)["terminal"], "Held: It is fast.", "was 105.02 ")
}

func TestEachPartHasItsOwnTableAndComparisons(t *testing.T) {
	reports := render(t, inParts())
	loss, wait, _ := strings.Cut(reports["report.md"], "## wait: How does performance depend on linger.ms?")
	_, loss, _ = strings.Cut(loss, "## loss: What is lost?")
	expect(t, loss, "| acks | lost, records | throughput, MB/s |", "With acks=all instead of 1, ", "throughput is 0.50×", "no linger.ms", "no against loss")
	expect(t, wait, "| linger.ms | ISR shrinks |", "With acks=all.", "ISR shrinks was 3.", "no | acks |")
	expect(t, reports["bench.txt"], "/part=loss/acks=1-", "/part=wait/linger.ms=5-")
	expect(t, reports["summary.csv"], "part,acks,linger.ms,configuration", "wait,all,5,4,")
	expect(t, reports["charts/part-1-charts-1.svg"], "lost, records")
	if diff := cmp.Diff(reports, render(t, inParts())); diff != "" {
		t.Errorf("a second rendering differs:\n%s", diff)
	}
}

func TestAGeneratorsLimitIsToldWhereNoThroughputIsShown(t *testing.T) {
	run := inParts()
	for i := range run.Trials {
		if run.Trials[i].Configuration == 4 {
			run.Trials[i].Marks = []result.Mark{result.GeneratorBound}
		}
	}
	expect(t, strings.Join(summarize(run).caveats(), " "), "was the limit in part=wait linger.ms=5.")
}

func TestOtherPartsDoNotWidenAPartsIntervals(t *testing.T) {
	run := inParts()
	run.Suite.Parts[1].Figures = []result.Metric{result.MBPerSecond}
	run.Trials[0].Figures[result.MBPerSecond] = 250
	alone := sweep(6, nil, "acks=1,all")
	for i := range alone.Trials {
		alone.Trials[i].Figures = run.Trials[i/2*4+i%2].Figures
	}
	got, want := summarize(run).parts()[0].effects()[0], summarize(alone).effects()[0]
	if diff := cmp.Diff(want.overall[result.MBPerSecond], got.overall[result.MBPerSecond]); diff != "" || !got.overall[result.MBPerSecond].HasInterval() {
		t.Errorf("no interval, or another: %s", diff)
	}
}

func TestTheTextOfPartsAndClaimsStaysText(t *testing.T) {
	const hostile = "<script>[x](y)|\n# \x1b[2J"
	run := inParts()
	run.Suite.Parts[0].Question, run.Suite.Parts[1].Settings["client.rack"], run.Suite.LeftOut = hostile, hostile, []string{hostile}
	run.Suite.Predictions[3] = result.Prediction{Claim: hostile, Checks: []result.Check{{Figure: hostile, Is: hostile, Where: hostile, Over: hostile}}}
	reports := render(t, run)
	expect(t, reports["report.html"], "no <script>", "no \x1b", "Not measured: &lt;script&gt;")
	expect(t, reports["report.md"], "no <script>", "no \x1b", "no [x](y)", `Not measured: &lt;script&gt;\[x\](y)\|`)
}

func TestCompareMatchesAPartThatRanAlone(t *testing.T) {
	alone := sweep(6, nil, "part=wait", "linger.ms=0,5")
	alone.Suite.Parts = inParts().Suite.Parts[1:]
	c, err := Compare(store(t, inParts()), store(t, alone))
	must(t, err)
	var out bytes.Buffer
	must(t, errors.Join(c.Terminal(&out), c.Err()))
	expect(t, out.String(), "part=wait linger.ms=5 A B", "In 2 configurations", "Only in A, and not compared: part=loss acks=1; part=loss acks=all.")
}

func TestAManifestWhosePartsOrCasesLeadNowhereIsDamaged(t *testing.T) {
	for _, edit := range [][2]string{{`"name": "wait"`, `"name": "gone"`}, {`"partner": 2`, `"partner": 9`}, {`"name": "linger.ms"`, `"name": "gone"`}} {
		dir := store(t, inParts())
		path := filepath.Join(dir, "run.json")
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.Replace(text, []byte(edit[0]), []byte(edit[1]), 1), 0o600))
		if _, err := Build(dir); !errors.Is(err, result.ErrDamaged) {
			t.Errorf("with %s: %v", edit[1], err)
		}
	}
}

func TestASettingIsUsualOnlyIfNoPartIsSilentOnIt(t *testing.T) {
	alike := result.Part{Settings: map[string]string{"acks": "all", "rate": "max", "kafka:repeat": "1"}}
	parts := []result.Part{alike, alike, alike, {Settings: map[string]string{"rate": "5"}, Sweep: []result.Axis{{Name: "acks"}}}}
	if diff := cmp.Diff(map[string]string{"acks": "all", "rate": "max"}, usualSettings(parts)); diff != "" {
		t.Error(diff)
	}
	if usual := usualSettings(parts[1:]); len(usual) > 0 {
		t.Errorf("two parts made %v usual", usual)
	}
}

func TestAWarningOfOneTrialNamesIt(t *testing.T) {
	run, once := inParts(), 0
	for i := range run.Trials {
		if trial := &run.Trials[i]; trial.Configuration == 1 {
			trial.Note = "always"
		} else if trial.Configuration == 2 && trial.Repeat == 1 {
			trial.Note, once = "once", trial.Number
		}
	}
	expect(t, render(t, run)["report.md"], "Warning: always", "no always (trial", fmt.Sprintf("Warning: once (trial %d, part=loss acks=all", once))
}
