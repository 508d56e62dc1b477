package result

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/google/go-cmp/cmp"

	"github.com/highwater-log/highwater/bench/internal/durable"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	manifest = Manifest{
		Format:         Format,
		Suite:          Suite{Name: "n", Sweep: []Axis{{"client.rack", []string{"=1+1", "-1"}}, {"repeat", []string{"1"}}}},
		Configurations: []Configuration{{Values: []string{"=1+1", "1"}}, {Values: []string{"-1", "1"}}},
		Order:          []Slot{{2, 1}, {1, 1}},
	}
	trials = []Trial{
		{Number: 1, Slot: Slot{2, 1}, Valid: true, Marks: []Mark{Saturated, GeneratorBound}, Figures: map[Metric]float64{Sent: 1e12, Lost: 0, MBPerSecond: 0.125}},
		{Number: 2, Slot: Slot{1, 1}, Note: "@cmd, \"quoted\"\nand more", Figures: map[Metric]float64{}},
	}
)

func write(t *testing.T, d Detail) (string, *Writer) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "run")
	w, err := Create(dir, manifest)
	must(t, err)
	for _, trial := range trials {
		must(t, w.Add(trial, d))
	}
	return dir, w
}

func TestTrialsCanBeReadBeforeTheRunEnds(t *testing.T) {
	dir, _ := write(t, Detail{})
	run, err := Read(dir)
	must(t, err)
	if diff := cmp.Diff(&Run{manifest, trials}, run); diff != "" {
		t.Error(diff)
	}
}

func TestTextStaysTextAndAbsentFiguresStayEmpty(t *testing.T) {
	dir, _ := write(t, Detail{})
	text, err := os.ReadFile(filepath.Join(dir, trialsFile))
	must(t, err)
	for _, want := range []string{
		"client.rack,setting.repeat,trial,configuration,repeat,valid,note,",
		"\n-1,1,1,2,1,true,,saturated generator-bound,1000000000000,,,,,0,,",
		"\n'=1+1,1,2,1,1,false,\"'@cmd,",
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestDetailSurvives(t *testing.T) {
	h := hdrhistogram.New(1, int64(2*time.Hour), 3)
	must(t, errors.Join(h.RecordValues(1500, 99), h.RecordValue(int64(time.Hour))))
	want := Detail{
		Latency:  map[Series]*hdrhistogram.Histogram{AckLatency: h, EndToEndLatency: h},
		Timeline: []Sample{{At: -time.Second, Elapsed: 101 * time.Millisecond, Sent: 5}, {At: 1, Acked: 4, Failed: 1, Received: 3, AckMean: 2, AckMax: 3, EndToEndMean: 4, EndToEndMax: 5}},
		Errors:   map[string]int64{"NOT_ENOUGH_REPLICAS": 7},
	}
	dir, _ := write(t, want)
	got, err := ReadDetail(dir, 2)
	must(t, err)
	if diff := cmp.Diff(want, got, cmp.Comparer((*hdrhistogram.Histogram).Equals)); diff != "" {
		t.Error(diff)
	}
}

func TestAResultIsNeverOverwritten(t *testing.T) {
	dir, _ := write(t, Detail{})
	if _, err := Create(dir, manifest); !errors.Is(err, ErrExists) {
		t.Errorf("got %v", err)
	}
	if run, err := Read(dir); err != nil || len(run.Trials) != 2 {
		t.Errorf("the first result was harmed: %v", err)
	}
}

func TestUnfitFoldersAreNamedAsSuch(t *testing.T) {
	replace := func(old, new string) func(string) string {
		return func(text string) string { return strings.Replace(text, old, new, 1) }
	}
	for name, c := range map[string]struct {
		file   string
		change func(string) string
		want   error
	}{
		"newer":         {manifestFile, func(string) string { return `{"format": 2, "suite": 7}` }, ErrNewer},
		"foreign":       {manifestFile, func(string) string { return `{}` }, ErrDamaged},
		"cut manifest":  {manifestFile, func(s string) string { return s[:len(s)/2] }, ErrDamaged},
		"wild index":    {manifestFile, replace(`"configuration": 2`, `"configuration": 9`), ErrDamaged},
		"empty":         {trialsFile, func(string) string { return "" }, ErrDamaged},
		"cut in a row":  {trialsFile, func(s string) string { return s[:len(s)-9] }, ErrDamaged},
		"cut at a row":  {trialsFile, func(s string) string { return s[:strings.Index(s, "'=1+1")] }, ErrDamaged},
		"not a number":  {trialsFile, replace("0.125", "NaN"), ErrDamaged},
		"another trial": {trialsFile, replace("-1,1,1,2,1", "-1,1,1,1,1"), ErrDamaged},
		"spreadsheet":   {trialsFile, func(s string) string { return "\ufeff" + strings.NewReplacer("\n", "\r\n", "true", "TRUE").Replace(s) }, nil},
	} {
		dir, w := write(t, Detail{})
		must(t, w.End(time.Unix(0, 0)))
		text, err := os.ReadFile(filepath.Join(dir, c.file))
		must(t, err)
		must(t, durable.Replace(dir, c.file, []byte(c.change(string(text)))))
		if _, err := Read(dir); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if _, err := Read(t.TempDir()); !errors.Is(err, ErrMissing) {
		t.Errorf("an empty folder: got %v", err)
	}
}

func TestAnEmptiedHistogramLogIsDamage(t *testing.T) {
	dir, w := write(t, Detail{})
	must(t, w.End(time.Unix(0, 0)))
	must(t, durable.Replace(trialFolder(filepath.Join(dir, detailFolder), 1), latencyFile, nil))
	if _, err := ReadDetail(dir, 1); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestManualExplainsEveryColumn(t *testing.T) {
	manual, err := os.ReadFile("../../docs/results.md")
	must(t, err)
	for _, column := range new(Manifest).trialsHeader() {
		if !strings.Contains(string(manual), "`"+column+"`") {
			t.Errorf("docs/results.md lacks %s", column)
		}
	}
}
