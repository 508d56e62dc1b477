package report

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"

	"github.com/highwater-log/highwater/bench/internal/predict"
	"github.com/highwater-log/highwater/bench/result"
)

// benchUnits are the figures of bench.txt. benchstat scales those that start with "sec" or "ns" as times.
var benchUnits = []struct {
	metric result.Metric
	unit   string
	scale  float64
}{
	{result.MBPerSecond, "MB/s", 1},
	{result.RecordsPerSecond, "records/s", 1},
	{result.CommittedRecordsPerSecond, "committed-records/s", 1},
	{result.AckP50, "ack-p50-ns", 1e3},
	{result.AckP99, "ack-p99-ns", 1e3},
	{result.EndToEndP50, "e2e-p50-ns", 1e3},
	{result.EndToEndP99, "e2e-p99-ns", 1e3},
	{result.BrokerCPUPerGB, "broker-cpu-sec/GB", 1},
}

// benchmarks renders the valid trials in Go's benchmark format, for benchstat.
func (s *summary) benchmarks() ([]byte, error) {
	var out bytes.Buffer
	w := benchfmt.NewWriter(&out)
	config := []benchfmt.Config{
		{Key: "goos", Value: []byte(oneLine(s.Machine.OS)), File: true},
		{Key: "goarch", Value: []byte(oneLine(s.Machine.Arch)), File: true},
		{Key: "cpu", Value: []byte(oneLine(s.Machine.CPU)), File: true},
	}
	for _, g := range s.groups {
		name := "Highwater/suite=" + benchWord(s.Suite.Name)
		for _, i := range s.Axes(g.number) {
			name += "/" + benchWord(s.Suite.Sweep[i].Name) + "=" + benchWord(g.Values[i])
		}
		// The suffix is Go's for the processors. Without it, the end of a value such as rack-1 would be taken for one.
		name += "-" + strconv.Itoa(s.Machine.Cores)
		for _, t := range g.valid {
			line := benchfmt.Result{Config: config, Name: benchfmt.Name(name), Iters: 1}
			for _, u := range benchUnits {
				if v, ok := predict.Figure(t, u.metric); ok {
					line.Values = append(line.Values, benchfmt.Value{Value: round(v * u.scale), Unit: u.unit})
				}
			}
			if err := w.Write(&line); err != nil {
				return nil, err
			}
		}
	}
	return out.Bytes(), nil
}

// round drops the binary noise that scaling a decimal leaves.
func round(v float64) float64 { return math.Round(v*1e6) / 1e6 }

// benchWord replaces the characters that divide a benchmark's name.
func benchWord(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '/' || r == '=' || unicode.IsSpace(r) || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, text)
}
