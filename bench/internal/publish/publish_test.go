package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/report"
	"github.com/highwater-log/highwater/bench/result"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func expect(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in\n%.6000s", phrase, text)
		}
	}
}

func newRepository(t *testing.T) repository {
	repo := repository(t.TempDir())
	must(t, durable.Replace(repo.path(), "README.md", []byte("before\n"+readmeStart+"old\n"+readmeEnd+"after\n")))
	return repo
}

const duel = `name: kafka
question: Which is faster?
sweep: {target: [kafka, highwater]}
parts:
  - {name: small, question: Small batches, settings: {batch.size: 0}, figures: [mb_per_s]}
  - {name: large, question: Large | batches, figures: [mb_per_s, broker_memory_mb]}
predictions:
  - claim: Twice as fast.
    checks: [{figure: mb_per_s, where: {target: highwater}, over: {target: kafka}, is: ">= 2"}]
  - claim: Little memory.
    checks: [{figure: broker_memory_mb, where: {part: large, target: highwater}, is: "<= 150"}]
  - claim: Faster at all.
    checks: [{figure: mb_per_s, where: {part: large, target: highwater}, over: {target: kafka}, is: "> 1"}]
`

// invent writes a run of the suite. Kafka carries 100 MB/s, and highwater 300 with small batches and otherwise 50.
func invent(t *testing.T, suiteFile string, change func(*result.Run)) (dir string) {
	t.Helper()
	s, err := suite.Read(strings.NewReader(suiteFile), "suite")
	must(t, err)
	plan, err := suite.NewPlan(s, suite.Layer{})
	must(t, err)
	run := result.Run{Manifest: plan.Manifest()}
	run.Machine.Cores = 2
	for i, slot := range run.Order {
		rate, memory := 50.0, 30.0
		if settings := run.Configurations[slot.Configuration-1].Settings; settings["target"] == "kafka" {
			rate, memory = 100, 3000
		} else if settings["batch.size"] == "0" {
			rate = 300
		}
		run.Trials = append(run.Trials, result.Trial{
			Number: i + 1, Slot: slot, Valid: true, Figures: map[result.Metric]float64{result.MBPerSecond: rate, result.BrokerMemory: memory},
		})
	}
	if change != nil {
		change(&run)
	}
	dir = t.TempDir()
	w, err := result.Create(dir, run.Manifest)
	must(t, err)
	for _, trial := range run.Trials {
		must(t, w.Add(trial, result.Detail{Timeline: []result.Sample{{At: time.Second, Elapsed: time.Second, Acked: int64(trial.Number)}}}))
	}
	must(t, w.End(time.Time{}))
	return dir
}

func TestPagesShowWhereKafkaWins(t *testing.T) {
	repo := newRepository(t)
	must(t, repo.publish(invent(t, duel, nil)))
	headline := []string{
		"| Small batches | throughput, MB/s | 100 | 300 | 3",
		`| Large \| batches | throughput, MB/s | 100 | 50.0 | 0.5`,
		"| ≥ 2× | met |", "| ≥ 2× | **missed** |", "| 30.0 (30.0–30.0) | 0.0100× | ≤ 150 MB | met |", "(docs/charts/kafka-ratios.svg)",
	}
	expect(t, read(t, repo.path("README.md")), append(headline, "before\n"+readmeStart+"![", readmeEnd+"after\n")...)
	expect(t, read(t, repo.path("BENCHMARKS.md")), append(headline,
		"Three brokers on two shared cores are not a production cluster", "| **Kafka** |", "**Did not hold:** Twice as fast.",
		"| highwater | 300 (300–300) |", "    highwater run ", "latency is mostly time in a queue", "Not yet published: acks, ")...)
	expect(t, read(t, repo.path(chartFolder, "kafka-ratios.svg")), "3.00×", "0.500×")
}

func TestTheHeadlineSaysWhatWouldFlatterIt(t *testing.T) {
	const cold, invalid, short = "so it may be faster than shown.**", "**Invalid and left out: 1 of 24 trials.**", "the shortest after 1.5 s."
	repo := newRepository(t)
	must(t, repo.publish(invent(t, duel, func(r *result.Run) {
		r.WarmUps = []result.WarmUp{{Configurations: []int{1}, MBPerSecond: []float64{8, 20}}}
		r.Trials[0].Valid = false
		r.Trials[1].Figures[result.Window] = 1.5
	})))
	expect(t, read(t, repo.path("README.md")), cold, invalid)
	expect(t, read(t, repo.path("BENCHMARKS.md")), cold, invalid, short)

	must(t, repo.publish(invent(t, duel, func(r *result.Run) {
		r.WarmUps = []result.WarmUp{{Configurations: []int{1}, MBPerSecond: []float64{8, 8}, Settled: true}, {Configurations: []int{3}}}
		r.Trials[1].Figures[result.Window] = 5
	})))
	for _, phrase := range []string{cold, "Invalid", "the shortest"} {
		if strings.Contains(read(t, repo.path("BENCHMARKS.md")), phrase) {
			t.Errorf("a sound run is published with %q", phrase)
		}
	}
}

func TestAnyEditOfAPageIsNoticedAndUndone(t *testing.T) {
	repo := newRepository(t)
	must(t, repo.publish(invent(t, duel, nil)))
	edited := []string{"BENCHMARKS.md", "README.md", chartFolder + "/kafka-1.svg"}
	for _, name := range edited {
		must(t, durable.Replace(repo.path(), name, []byte(strings.Replace(read(t, repo.path(name)), "300", "900", 1))))
	}
	must(t, durable.Replace(repo.path(chartFolder), "old.svg", nil))
	pages, err := repo.pages()
	must(t, err)
	if got, want := repo.stale(pages), append(edited, chartFolder+"/old.svg"); !slices.Equal(got, want) {
		t.Errorf("stale are %v, want %v", got, want)
	}
	must(t, repo.writePages())
	if stale := repo.stale(pages); len(stale) > 0 {
		t.Errorf("%v are still stale", stale)
	}
}

func TestAPublishedRunGivesTheSameReport(t *testing.T) {
	repo, original := newRepository(t), invent(t, "name: acks\nsettings: {repeat: 2}", nil)
	must(t, repo.publish(original))
	expect(t, read(t, repo.path("BENCHMARKS.md")), "Throughput was 50.0 MB/s", "(docs/charts/acks-1.svg)")
	var reports []string
	for _, dir := range []string{original, repo.path(resultsFolder, "acks")} {
		_, err := report.Build(dir)
		must(t, err)
		reports = append(reports, read(t, filepath.Join(dir, "report.html")))
	}
	if reports[0] != reports[1] {
		t.Error("the reports differ")
	}
}

func TestOnlyASoundRunReplacesThePreviousOne(t *testing.T) {
	const small = "name: acks\nsettings: {repeat: 2}\nquestion: "
	repo := newRepository(t)
	must(t, repo.publish(invent(t, small+"First?", nil)))
	refusals := map[string]error{
		"has 1 of its 2 trials": repo.publish(invent(t, small+"Cut?", func(r *result.Run) { r.Trials = r.Trials[:1] })),
		`holds "/home/ann/x"`:   repo.publish(invent(t, small+"Leak?", func(r *result.Run) { r.Trials[0].Note = "open /home/ann/x" })),
		"not a built-in suite":  repo.publish(invent(t, "name: ../mine\nsettings: {repeat: 1}", nil)),
		"acks: exit status 1":   repo.measure(t.Context(), "false", []string{"acks"}),
	}
	for want, err := range refusals {
		expect(t, fmt.Sprint(err), want)
	}
	expect(t, read(t, repo.path(resultsFolder, "acks", "run.json")), "First?")

	must(t, repo.publish(invent(t, small+"Second?", nil)))
	expect(t, read(t, repo.path("BENCHMARKS.md")), "Second?")
	if left, _ := filepath.Glob(repo.path(resultsFolder, "*")); len(left) != 1 {
		t.Errorf("results/ holds %v", left)
	}
}

func TestPathsAndTheHostAreFoundInsideTheArchive(t *testing.T) {
	for text, private := range map[string]bool{
		"dial vm:9092": true, "-Dlog=/var/log/x": true, "1,/tmp/a,2": true,
		"the jvm carried 3 MB/s on linux/amd64": false, "open .../server.log": false,
	} {
		archive, err := zipFolder(fstest.MapFS{"trials/0001/errors.csv": {Data: []byte(text)}}, "trials")
		must(t, err)
		if err := checkAnonymous(fstest.MapFS{"trials.zip": {Data: archive}}, "vm"); (err != nil) != private {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// A trial that is repeated gives a figure with an interval. A fresh cluster's is timed by its start or its fault.
func TestPublishedTrialsLastThreeSeconds(t *testing.T) {
	names, err := suiteNames()
	must(t, err)
	for _, name := range names {
		m := publishedPlan(t, name)
		for i, c := range m.Configurations {
			duration, err := time.ParseDuration(c.Settings["duration"])
			must(t, err)
			if c.Settings["repeat"] != "1" && c.Settings["cluster"] != "fresh" && duration < 3*time.Second {
				t.Errorf("%s: %s lasts %v", name, m.Label(i+1), duration)
			}
		}
	}
}

func publishedPlan(t *testing.T, name string) result.Manifest {
	t.Helper()
	s, err := suite.ReadFile(project.path("bench", "suites", name+".yaml"))
	must(t, err)
	given := map[string][]string{}
	for pair := range slices.Chunk(publishedFlags[name], 2) {
		given[pair[0]] = append(given[pair[0]], pair[1])
	}
	flags, err := suite.ParseFlags(given["--set"], given["--sweep"])
	must(t, err)
	plan, err := suite.NewPlan(s, flags)
	must(t, err)
	return plan.Manifest()
}
