package report

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/highwater-log/highwater/bench/result"
)

func TestAnswerTellsThePlantedEffects(t *testing.T) {
	run := sweep(6, nil, "rate=max,97000", "acks=0,1,all", "linger.ms=0,1")
	eachTrial(run, func(t *result.Trial, settings map[string]string) {
		t.Figures[result.Sent], t.Figures[result.Lost] = 1000, 0
		switch settings["acks"] {
		case "0":
			delete(t.Figures, result.AckP50)
			delete(t.Figures, result.AckP99)
		case "all":
			t.Figures[result.MBPerSecond] /= 2
			t.Figures[result.AckP50] *= 3
		}
		if settings["rate"] == "max" {
			t.Figures[result.EndToEndP50] *= float64(10 * t.Configuration) // a queue in the client, which is no answer
		}
	})
	expect(t, render(t, run)["report.md"],
		"**Answer:** Flat out, throughput ranged from 52.5 to 105 MB/s. At a fixed rate, the ack p50 ranged from 0.250 to 0.750 ms.",
		"Of 72,000 records sent, none went missing",
		"With acks=all instead of 0, throughput is 0.50× (0.50–0.50); e2e p50, e2e p99 and CPU per GB are the same within 10%.",
		"With acks=all instead of 1, ack p50 is 3.00× (3.00–3.00)",
		"With linger.ms=1 instead of 0, throughput, ack p50, ack p99 and CPU per GB are the same",
		"| all against 0 | rate=max<br><sub>mean over linger.ms</sub> | **0.50×**<br><sub>0.50–0.50</sub><br><sub>different</sub> |",
		"no With rate=")
}

func TestAchievedCompressionAndTheGeneratorsCostAreShown(t *testing.T) {
	run := newRun(1)
	eachTrial(run, func(t *result.Trial, _ map[string]string) {
		t.Figures[result.CompressionRatio], t.Figures[result.GeneratorCPUPerGB], t.Figures[result.LatenessP99] = 3.87, 6.54, 321
	})
	reports := render(t, run)
	expect(t, reports["terminal"], "compression", "3.87")
	expect(t, reports["report.md"], "generator CPU", "lateness p99", "| 3.87 | 6.54 | 0.321 |")
}

func TestOpposedEffectsAreNotAveragedAway(t *testing.T) {
	run := sweep(6, nil, "codec=none,zstd", "payload=text,random")
	eachTrial(run, func(t *result.Trial, settings map[string]string) {
		t.Figures[result.MBPerSecond] *= map[string]float64{"nonetext": 1, "nonerandom": 1, "zstdtext": 2, "zstdrandom": 0.5}[settings["codec"]+settings["payload"]]
	})
	expect(t, render(t, run)["terminal"], "With codec=zstd instead of none, throughput is 0.50× to 2.00× (depending on the other settings)")
}

func TestTrialsArePairedByRepeat(t *testing.T) {
	run := sweep(6, nil, "acks=1,all")
	eachTrial(run, func(t *result.Trial, _ map[string]string) {
		t.Figures[result.MBPerSecond] = float64(t.Repeat*t.Repeat) * (1 + 0.25*float64(t.Configuration-1))
	})
	run.Trials[2].Valid = false
	expect(t, render(t, run)["terminal"], "throughput is 1.25× (1.25–1.25)")
}

func TestMoreComparisonsWidenEachInterval(t *testing.T) {
	verdictAmong := func(axis string) string {
		run := sweep(6, nil, axis)
		eachTrial(run, func(t *result.Trial, _ map[string]string) {
			if t.Configuration == 2 {
				t.Figures[result.MBPerSecond] *= 1.05 + 0.25*float64(t.Repeat%2)
			}
		})
		return verdictText(summarize(run).effects()[0].overall[result.MBPerSecond])
	}
	if alone, among := verdictAmong("x=1,2"), verdictAmong("x=1,2,3,4,5,6,7,8,9"); alone != "different" || !strings.HasPrefix(among, "inconclusive: try ") {
		t.Errorf("alone it is %q, and among eight %q", alone, among)
	}
}

func TestReportsAreWholeOfflineAndRebuiltByteForByte(t *testing.T) {
	dir := store(t, sweep(2, nil, "acks=1,all", "rate=1000,2000,4000"))
	first := renderFolder(t, dir)
	must(t, os.WriteFile(filepath.Join(dir, "charts", "throughput-9.svg"), nil, 0o666))
	if again := renderFolder(t, dir); !maps.Equal(first, again) {
		t.Errorf("the second build differs, with files %v", slices.Sorted(maps.Keys(again)))
	}
	expect(t, first["report.html"], "no <script", "no src=", "no url(", `no href="http`, "throughput, MB/s", "broker CPU, s/GB", "offered load, records/s")
	links := regexp.MustCompile(`\]\((charts/.*)\)`).FindAllStringSubmatch(first["report.md"], -1)
	for _, link := range links {
		if svg := first[link[1]]; svg == "" || !strings.Contains(first["report.html"], svg) || !chartName.MatchString(filepath.Base(link[1])) {
			t.Errorf("%s is not both a file that a rebuild replaces and a part of the page", link[1])
		}
	}
	for _, name := range []string{"throughput", "latency-by-percentile", "latency-against-offered-load", "time-line", "cpu-per-gb"} {
		expect(t, first["report.md"], "(charts/"+name+"-1.svg)")
	}
	// 2,000 latencies leave 20 beyond p99, but only 2 beyond p99.9.
	expect(t, first["charts/latency-by-percentile-1.svg"], ">99<", "no >99.9<")
}

func TestLargeSweepGivesASmallReport(t *testing.T) {
	reports := render(t, sweep(1, nil, "a=0,1,2,3,4,5,6,7,8,9", "b=0,1,2,3,4,5,6,7,8,9"))
	size := 0
	for _, text := range reports {
		size += len(text)
	}
	if size > 800e3 {
		t.Errorf("the reports take %d bytes", size)
	}
	expect(t, reports["report.md"], "Throughput, a=9", "too large to draw whole", "All 100 configurations")
}

func TestSeeksAreCountedAsReads(t *testing.T) {
	expect(t, render(t, sweep(1, map[string]string{"workload": "seek"}))["report.md"],
		"Throughput was 97000 reads/s. The read p50 was 0.300 ms.", "Time of a read", "no e2e")
}

func TestRunWithoutAValidTrialSaysSo(t *testing.T) {
	run := newRun(1)
	run.Trials[0].Valid, run.Trials = false, run.Trials[:1]
	expect(t, render(t, run)["report.md"], "No trial was valid", "no charts/")
}

func TestCoarseTimelineKeepsCountsAndTheWorstLatency(t *testing.T) {
	timeline := slices.Repeat([]result.Sample{{Elapsed: time.Second, Acked: 2}}, 1000)
	timeline[333].AckMax = time.Hour
	var acked int64
	var worst time.Duration
	coarse := coarsen(timeline, 120)
	for _, s := range coarse {
		acked, worst = acked+s.Acked, max(worst, s.AckMax)
	}
	if len(coarse) > 120 || acked != 2000 || worst != time.Hour {
		t.Errorf("%d intervals with %d records and a worst of %v", len(coarse), acked, worst)
	}
}

func TestColdKafkaIsACaveat(t *testing.T) {
	run := sweep(1, nil, "target=highwater,kafka")
	run.Kafka, run.WarmUps = &result.Kafka{Version: "4.4.0", Java: "25"}, []result.WarmUp{{Configurations: []int{2}, MBPerSecond: []float64{8, 20}}}
	expect(t, render(t, run)["report.md"], "levelled off, in target=kafka", "4.4.0, on Java 25", "from 8.00 to 20.0 MB/s", "no already running")
}

func TestSearchIsAnsweredByItsOwnConclusion(t *testing.T) {
	run := sweep(1, nil, "rate=max,8000,2000,4000")
	run.Search = &result.Search{Objective: "e2e_p99<20ms", Answers: []result.Answer{{Conclusion: result.Found, Passing: 4000}}}
	run.OMB = []result.OMBKey{{Place: "w.yaml:1", Name: "topics", Value: "1", Fate: result.Honoured, Effect: "topics=1"}}
	text := render(t, run)["report.md"]
	expect(t, text, "4,000 records/s passes", "no Comparisons", "no needs six", "| w.yaml:1 | topics | 1 | honoured |")
	if !regexp.MustCompile(`\| 2000 .*\n\| 4000 .*\n\| 8000 .*\n\| max `).MatchString(text) {
		t.Errorf("the rates are out of order in\n%s", text)
	}
}

// profiled stores a run whose nodes spent all their time in one function.
func profiled(t *testing.T, function string) (dir string) {
	run := sweep(2, nil)
	run.Profiled = true
	dir = store(t, run)
	cpu, f := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}, &profile.Function{ID: 1, Name: function}
	at := []*profile.Location{{ID: 1, Line: []profile.Line{{Function: f}}}}
	var raw bytes.Buffer
	must(t, (&profile.Profile{
		SampleType: []*profile.ValueType{cpu}, PeriodType: cpu, Function: []*profile.Function{f}, Location: at,
		Sample: []*profile.Sample{{Location: at, Value: []int64{1e9}}},
	}).Write(&raw))
	folder := filepath.Join(dir, "trials", "profile-0001")
	must(t, os.Mkdir(folder, 0o777))
	for _, name := range []string{"generator", "node-1", "node-2"} {
		must(t, os.WriteFile(filepath.Join(folder, name+".pprof"), raw.Bytes(), 0o666))
	}
	return dir
}

func TestProfilesAreShownAndCompared(t *testing.T) {
	a, b := profiled(t, "netio.copyRange"), profiled(t, "netio.sendfile")
	reports := renderFolder(t, a)
	expect(t, reports["report.md"], "Brokers: 2.00 s of CPU", "Load generator: 1.00 s", "| netio.copyRange | 100.0% | 100.0% |")
	expect(t, reports["charts/profiles-1.svg"], "netio.copyRange: 100.0%")
	text, _ := compareFolders(t, a, b)
	expect(t, text, "Profile of the brokers", "100.0% 0.0% -100.0 netio.copyRange", "0.0% 100.0% +100.0 netio.sendfile")

	must(t, os.WriteFile(filepath.Join(a, "trials", "profile-0001", "node-2.pprof"), []byte("cut"), 0o666))
	if _, err := Build(a); !errors.Is(err, result.ErrDamaged) {
		t.Errorf("a damaged profile: %v", err)
	}
}
