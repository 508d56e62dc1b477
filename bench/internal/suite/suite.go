// Package suite turns what a user asks for, in a suite file and in flags, into
// a plan: every configuration checked, and the order of the trials fixed. It
// starts nothing, so a mistake costs no time. docs/suites.md is its manual.
package suite

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// Suite is a question with the settings that answer it, none of them checked yet.
type Suite struct {
	Name, Question string
	Builtin        bool   // the name is enough to run it again
	Dir            string // where the files that it names are
	Layer
	Parts []Part

	file        string // its base name
	figures     []result.Metric
	predictions []prediction
}

// Layer is the settings from one source: a suite, one of its parts, or the flags that override both.
type Layer struct {
	Settings []config.Entry
	Sweep    []Axis
}

// Axis is a swept setting. Each entry has its name and one of its values.
type Axis []config.Entry

// ParseFlags reads the arguments of --set and --sweep.
func ParseFlags(sets, sweeps []string) (Layer, error) {
	var flags Layer
	for _, text := range sets {
		entry, err := config.ParseEntry(text, "--set")
		if err != nil {
			return Layer{}, err
		}
		flags.Settings = append(flags.Settings, entry)
	}
	for _, text := range sweeps {
		entry, err := config.ParseEntry(text, "--sweep")
		if err != nil {
			return Layer{}, err
		}
		values, err := splitValues(entry.Value)
		if err != nil {
			return Layer{}, blame(entry, err)
		}
		var axis Axis
		for _, entry.Value = range values {
			axis = append(axis, entry)
		}
		flags.Sweep = append(flags.Sweep, axis)
	}
	return flags, nil
}

// splitValues reads a,b,c as a line of CSV, so that a quoted value may hold a comma.
func splitValues(list string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(list))
	reader.TrimLeadingSpace = true
	lines, err := reader.ReadAll()
	if err != nil || len(lines) != 1 {
		return nil, errors.New("give its values as a,b,c")
	}
	return lines[0], nil
}

// blame prefixes err with where the entry was written, and its name.
func blame(e config.Entry, err error) error {
	name := fmt.Sprintf("%.100q", e.Name)
	if name == `"`+e.Name+`"` {
		name = e.Name
	}
	return fmt.Errorf("%s: %s: %w", e.Origin, name, err)
}

// ForSearch returns the suite without its rates, which a search chooses, and without what it expects at those rates.
func (s Suite) ForSearch() Suite {
	s.Layer, s.figures, s.predictions, s.Parts = s.without("rate"), nil, nil, slices.Clone(s.Parts)
	for i, p := range s.Parts {
		s.Parts[i] = Part{Name: p.Name, Layer: p.without("rate"), only: p.only}
	}
	return s
}

func (l Layer) without(name string) Layer {
	is := func(e config.Entry) bool { return SameSetting(e.Name, name) }
	return Layer{
		Settings: slices.DeleteFunc(slices.Clone(l.Settings), is),
		Sweep:    slices.DeleteFunc(slices.Clone(l.Sweep), func(axis Axis) bool { return is(axis[0]) }),
	}
}
