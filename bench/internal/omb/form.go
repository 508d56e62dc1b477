package omb

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/replica/config"
)

// form checks a value, and returns the one way to spell it.
type form func(text string) (string, error)

func anything(text string) (string, error) { return text, nil }

func numberWhere(want string, fits func(float64) bool) form {
	return func(text string) (string, error) {
		if strings.HasPrefix(text, ".") {
			text = "0" + text
		}
		v, ok := suite.ParseNumber(text)
		if !ok || !fits(v) {
			return "", fmt.Errorf("%.80q is not %s", text, want)
		}
		return spell(v), nil
	}
}

var (
	quantity = numberWhere("a number, at least 0", func(float64) bool { return true })
	whole    = numberWhere("a whole number, at least 0", func(v float64) bool { return v == math.Trunc(v) })
	share    = numberWhere("a number from 0 to 1", func(v float64) bool { return v <= 1 })
)

func spell(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// number reads a value that its form has accepted. An absent one is 0.
func (d document) number(name string) float64 {
	v, _ := strconv.ParseFloat(d[name].Value, 64)
	return v
}

func size(text string) (string, error) {
	v, err := config.ParseSize(text)
	return strconv.FormatInt(v, 10), err
}

// orDefault also accepts -1, with which Java leaves a choice to the system.
func orDefault(f form) form {
	return func(text string) (string, error) {
		if text == "-1" {
			return text, nil
		}
		return f(text)
	}
}

func boolean(text string) (string, error) { return suite.Normalize("enable.idempotence", text) }

func oneOf(choices ...string) form {
	return func(text string) (string, error) {
		if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) }); i >= 0 {
			return choices[i], nil
		}
		return "", fmt.Errorf("%.80q is not one of %s; the nearest is %s", text, strings.Join(choices, ", "), config.Nearest(text, choices))
	}
}

func names[T any](known map[string]T) []string { return slices.Sorted(maps.Keys(known)) }
