package result

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/internal/sheet"
)

const (
	latencyFile  = "latency.hlog"
	timelineFile = "timeline.csv"
	errorsFile   = "errors.csv"

	// detailArchive may hold the folder of details, which is most of a run's size.
	detailArchive = detailFolder + ".zip"
)

// Series is a kind of latency, by its tag in the HdrHistogram log.
type Series string

// The series, each counted from when a record was due.
const (
	AckLatency      Series = "ack"
	EndToEndLatency Series = "e2e"
	Lateness        Series = "lateness"
)

// Detail is what lies behind a trial's row.
type Detail struct {
	Latency  map[Series]*hdrhistogram.Histogram // nanoseconds, over the whole window
	Timeline []Sample
	Errors   map[string]int64 // by Kafka's name for the error
	Events
}

// Sample is one interval of a trial's time line.
type Sample struct {
	At      time.Duration // its end, from the window's start; negative in the warm-up
	Elapsed time.Duration // its real length
	// Records that met each fate within it.
	Sent, Acked, Failed, Received int64
	// Zero if there were no such records.
	AckMean, AckMax, EndToEndMean, EndToEndMax time.Duration
}

// sampleColumn ties a column of timeline.csv to its field, for writing and reading alike.
type sampleColumn struct {
	name     string
	field    *int64
	optional bool // zero is written as an empty cell
}

func (s *Sample) columns() []sampleColumn {
	return []sampleColumn{
		{"at_ns", (*int64)(&s.At), false},
		{"elapsed_ns", (*int64)(&s.Elapsed), false},
		{"sent", &s.Sent, false},
		{"acked", &s.Acked, false},
		{"failed", &s.Failed, false},
		{"received", &s.Received, false},
		{"ack_mean_ns", (*int64)(&s.AckMean), true},
		{"ack_max_ns", (*int64)(&s.AckMax), true},
		{"e2e_mean_ns", (*int64)(&s.EndToEndMean), true},
		{"e2e_max_ns", (*int64)(&s.EndToEndMax), true},
	}
}

func trialFolder(parent string, number int) string {
	return filepath.Join(parent, fmt.Sprintf("%04d", number))
}

func (d Detail) write(parent string, number int) error {
	latency, err := encodeLatency(d.Latency)
	if err != nil {
		return err
	}
	dir := trialFolder(parent, number)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	errorRows := [][]string{{"error", "count"}}
	for _, name := range slices.Sorted(maps.Keys(d.Errors)) {
		errorRows = append(errorRows, []string{name, strconv.FormatInt(d.Errors[name], 10)})
	}
	return errors.Join(
		durable.Replace(dir, latencyFile, latency),
		durable.Replace(dir, timelineFile, encodeTimeline(d.Timeline)),
		durable.Replace(dir, errorsFile, sheet.Encode(errorRows...)),
		d.Events.write(dir),
	)
}

func encodeLatency(latency map[Series]*hdrhistogram.Histogram) ([]byte, error) {
	var out bytes.Buffer
	log := hdrhistogram.NewHistogramLogWriter(&out)
	err := errors.Join(log.OutputLogFormatVersion(), log.OutputLegend())
	for _, series := range slices.Sorted(maps.Keys(latency)) {
		tagged := latency[series].Clone()
		tagged.SetTag(string(series))
		err = errors.Join(err, log.OutputIntervalHistogram(tagged))
	}
	return out.Bytes(), err
}

func encodeTimeline(timeline []Sample) []byte {
	rows := make([][]string, 1+len(timeline))
	for _, c := range new(Sample).columns() {
		rows[0] = append(rows[0], c.name)
	}
	for i, sample := range timeline {
		for _, c := range sample.columns() {
			cell := ""
			if *c.field != 0 || !c.optional {
				cell = strconv.FormatInt(*c.field, 10)
			}
			rows[i+1] = append(rows[i+1], cell)
		}
	}
	return sheet.Encode(rows...)
}

// ReadDetail loads the detail of one trial of the run in dir.
func ReadDetail(dir string, number int) (Detail, error) {
	unpacked, archive := trialFolder(filepath.Join(dir, detailFolder), number), filepath.Join(dir, detailArchive)
	if _, err := os.Stat(unpacked); !errors.Is(err, fs.ErrNotExist) {
		return readDetail(os.DirFS(unpacked), unpacked)
	}
	packed, err := zip.OpenReader(archive)
	if errors.Is(err, fs.ErrNotExist) {
		return Detail{}, damaged(unpacked, fs.ErrNotExist)
	} else if err != nil {
		return Detail{}, damaged(archive, err)
	}
	defer packed.Close()
	name := trialFolder(detailFolder, number)
	folder, err := fs.Sub(packed, name)
	if err != nil {
		return Detail{}, err
	}
	return readDetail(folder, filepath.Join(archive, name))
}

// readDetail reads a trial's folder, which errors call dir.
func readDetail(folder fs.FS, dir string) (Detail, error) {
	d := Detail{Latency: map[Series]*hdrhistogram.Histogram{}, Errors: map[string]int64{}}
	for _, file := range []struct {
		name string
		read func(name string) error
	}{
		{latencyFile, func(name string) error { return d.readLatency(folder, name) }},
		{timelineFile, func(name string) error { return readCSV(folder, name, d.addSample) }},
		{errorsFile, func(name string) error { return readCSV(folder, name, d.addError) }},
	} {
		if err := file.read(file.name); err != nil {
			return Detail{}, damaged(filepath.Join(dir, file.name), err)
		}
	}
	if err := d.read(folder, dir); err != nil {
		return Detail{}, err
	}
	return d, nil
}

func (d *Detail) readLatency(folder fs.FS, name string) error {
	text, err := fs.ReadFile(folder, name)
	if err != nil {
		return err
	}
	// The reader passes over whatever it does not know.
	if !bytes.HasPrefix(text, []byte("#[Histogram log format version")) {
		return errors.New("not an HdrHistogram log")
	}
	log := hdrhistogram.NewHistogramLogReader(bytes.NewReader(text))
	for {
		h, err := log.NextIntervalHistogram()
		if h == nil || err != nil {
			return err
		}
		d.Latency[Series(h.Tag())] = h
	}
}

func (d *Detail) addSample(cells *row) error {
	var s Sample
	for _, c := range s.columns() {
		if !c.optional || cells.has(c.name) {
			*c.field = cells.integer(c.name)
		}
	}
	d.Timeline = append(d.Timeline, s)
	return cells.err
}

func (d *Detail) addError(cells *row) error {
	d.Errors[cells.text("error")] = cells.integer("count")
	return cells.err
}
