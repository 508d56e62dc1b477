package suite

import (
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/config"
)

// kind is a range of values: many ways to type each, and one way to write it.
type kind[T any] struct {
	want   string // completes "the value must be"
	parse  func(text string) (T, bool)
	format func(T) string
}

// Commas are left out because 1,500 means two different numbers, and leading
// zeros because they are what is left of 20,000 in a list.
var numberPattern = regexp.MustCompile(`^\+?((?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]\+?\d+)?) ?([kKM]?)$`)

func parseNumber(text string) (float64, bool) {
	parts := numberPattern.FindStringSubmatch(strings.ReplaceAll(text, "_", ""))
	if parts == nil {
		return 0, false
	}
	// As an exponent the multiplier is exact: 1.1k is 1100.
	v, err := strconv.ParseFloat(parts[1]+map[string]string{"k": "e3", "K": "e3", "M": "e6"}[parts[2]], 64)
	return v, err == nil
}

func formatNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func count(low, high int) kind[int] {
	return kind[int]{fmt.Sprintf("a whole number from %d to %d", low, high), func(text string) (int, bool) {
		v, ok := parseNumber(text)
		return int(v), ok && v == math.Trunc(v) && v >= float64(low) && v <= float64(high)
	}, strconv.Itoa}
}

func size[T int | int64](low, high T) kind[T] {
	want := fmt.Sprintf("a size from %s to %s", humanize.IBytes(uint64(low)), humanize.IBytes(uint64(high)))
	return kind[T]{want, func(text string) (T, bool) {
		v, err := config.ParseSize(text)
		return T(v), err == nil && v >= int64(low) && v <= int64(high)
	}, func(v T) string { return strconv.FormatInt(int64(v), 10) }}
}

const longestSpan = 24 * time.Hour

func span(low time.Duration) kind[time.Duration] {
	return kind[time.Duration]{fmt.Sprintf("a time with its unit, from %v to 24h", low), func(text string) (time.Duration, bool) {
		v, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		return v, err == nil && v >= low && v <= longestSpan
	}, time.Duration.String}
}

func choice[T ~string](choices ...T) kind[T] {
	var names []string
	for _, c := range choices {
		names = append(names, string(c))
	}
	last := len(names) - 1
	return kind[T]{strings.Join(names[:last], ", ") + " or " + names[last], func(text string) (T, bool) {
		v := T(strings.ToLower(text))
		return v, slices.Contains(choices, v)
	}, func(v T) string { return string(v) }}
}

// spelling is one way to type a value. The first for each value is how it is written.
type spelling[T comparable] struct {
	text  string
	value T
}

func spelt[T comparable](want string, spellings []spelling[T]) kind[T] {
	return kind[T]{want, func(text string) (v T, ok bool) {
		for _, s := range spellings {
			if strings.EqualFold(s.text, text) {
				return s.value, true
			}
		}
		return v, false
	}, func(v T) string {
		return spellings[slices.IndexFunc(spellings, func(s spelling[T]) bool { return s.value == v })].text
	}}
}

var (
	boolean = spelt("true or false", []spelling[bool]{
		{"true", true}, {"false", false}, {"yes", true}, {"no", false}, {"on", true}, {"off", false},
	})
	acks = spelt("0, 1 or all", []spelling[load.Acks]{
		{"0", load.AcksNone}, {"1", load.AcksLeader}, {"all", load.AcksAll}, {"-1", load.AcksAll},
	})
	codec = spelt("none, gzip, snappy, lz4 or zstd", []spelling[record.Codec]{
		{"none", record.None}, {"gzip", record.Gzip}, {"snappy", record.Snappy}, {"lz4", record.LZ4}, {"zstd", record.Zstd},
	})

	rate = kind[float64]{"max, or a positive number such as 5000 or 20k", func(text string) (float64, bool) {
		v, ok := parseNumber(strings.TrimSuffix(text, "/s"))
		return v, ok && v > 0 && v <= 1e9 || strings.EqualFold(text, "max")
	}, func(v float64) string {
		if v == 0 {
			return "max"
		}
		return formatNumber(v)
	}}

	milliseconds = kind[time.Duration]{"milliseconds from 0 to 60000", func(text string) (time.Duration, bool) {
		v, ok := span(0).parse(text)
		if !ok {
			v, ok = span(0).parse(strings.ReplaceAll(text, "_", "") + "ms")
		}
		return v, ok && v <= time.Minute
	}, func(v time.Duration) string { return formatNumber(float64(v) / float64(time.Millisecond)) }}

	seed = kind[uint64]{"a whole number, at least 0", func(text string) (uint64, bool) {
		v, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 64)
		return v, err == nil
	}, func(v uint64) string { return strconv.FormatUint(v, 10) }}

	keys = kind[load.Keys]{"none, uniform:N or zipf:N", func(text string) (load.Keys, bool) {
		text = strings.ToLower(text)
		if distribution, distinct, ok := strings.Cut(text, ":"); ok {
			n, _ := parseNumber(strings.TrimSpace(distinct))
			text = distribution + ":" + formatNumber(n)
		}
		v, err := load.ParseKeys(text)
		return v, err == nil
	}, load.Keys.String}

	arrivals = kind[load.Arrivals]{"even, poisson or burst:N", func(text string) (load.Arrivals, bool) {
		shape, size, _ := strings.Cut(strings.ToLower(text), ":")
		if shape != "burst" {
			return choice(load.Even, load.Poisson).parse(text)
		}
		n, ok := count(1, math.MaxInt32).parse(strings.TrimSpace(size))
		return load.Bursts(n), ok && load.Bursts(n).Burst() > 0
	}, func(v load.Arrivals) string { return string(v) }}

	word = kind[string]{"a name of up to 255 bytes", func(text string) (string, bool) {
		return text, len(text) <= 255 && !strings.ContainsFunc(text, unicode.IsControl)
	}, func(v string) string { return v }}

	target = kind[Target]{"highwater, kafka, chain, or the host:port of a running cluster", func(text string) (Target, bool) {
		text = strings.ToLower(text)
		host, port, err := net.SplitHostPort(text)
		number, portErr := strconv.ParseUint(port, 10, 16)
		isAddress := err == nil && portErr == nil && number > 0 && hostPattern.MatchString(host)
		return Target(text), isAddress || !Target(text).IsRunning()
	}, func(v Target) string { return string(v) }}

	hostPattern = regexp.MustCompile(`^[a-z0-9_.:-]+$`)
)
