package suite

import (
	"errors"
	"fmt"
	"slices"

	"github.com/highwater-log/highwater/replica/config"
)

// given is a setting that the user gave, with its values checked and normalised:
// one if it is fixed, any number if it is swept.
type given struct {
	key
	values []config.Entry
	swept  bool
}

func (g given) entry() config.Entry { return g.values[0] }

// overlay lays some settings over others. A setting keeps its place, so that
// overriding an axis does not reorder the table.
func overlay(under, over []given) []given {
	all := slices.Clone(under)
	for _, g := range over {
		if i := indexOf(all, g.key); i >= 0 && all[i].swept == g.swept {
			all[i] = g
		} else {
			all = append(slices.DeleteFunc(all, func(other given) bool { return other.key == g.key }), g)
		}
	}
	return all
}

// unconfine drops what a suite sets for one target where a flag sets it for all, since it would hide the flag there.
func unconfine(all, flags []given) []given {
	return slices.DeleteFunc(slices.Clone(all), func(g given) bool {
		return g.only != "" && indexOf(flags, key{level: g.level, name: g.name}) >= 0
	})
}

func indexOf(all []given, k key) int {
	return slices.IndexFunc(all, func(g given) bool { return g.key == k })
}

// check resolves a layer's names and values. The files that it names are in dir.
func (l Layer) check(dir string, payloads Payloads) ([]given, error) {
	var unchecked, all []given
	for _, entry := range l.Settings {
		unchecked = append(unchecked, given{values: []config.Entry{entry}})
	}
	for _, axis := range l.Sweep {
		unchecked = append(unchecked, given{values: slices.Clone(axis), swept: true})
	}
	for _, g := range unchecked {
		if err := g.check(dir, payloads); err != nil {
			return nil, err
		}
		switch i := indexOf(all, g.key); {
		case i < 0:
			all = append(all, g)
		case !g.swept && g.entry().Origin == "--set":
			all[i] = g // As with any flag, the last one counts.
		default:
			return nil, blame(g.entry(), fmt.Errorf("already given by %s", all[i].entry().Origin))
		}
	}
	return all, nil
}

func (g *given) check(dir string, payloads Payloads) (err error) {
	if g.key, err = resolve(g.entry().Name); err != nil {
		return blame(g.entry(), err)
	}
	if len(g.values) > MaxConfigurations {
		return blame(g.entry(), fmt.Errorf("%d values, and a sweep may have at most %d configurations", len(g.values), MaxConfigurations))
	}
	seen := map[string]bool{}
	for i, e := range g.values {
		value, err := g.normalize(e.Value)
		if err == nil && g.level == harnessLevel && g.name == "payload" {
			value, err = payloads.adopt(dir, value)
		}
		if err == nil && seen[value] {
			err = fmt.Errorf("the value %s is listed twice", value)
		}
		if err != nil {
			return blame(e, err)
		}
		g.values[i].Value, seen[value] = value, true
	}
	return nil
}

// checkNoAxisIsHidden refuses a sweep whose column would name a value that was not used.
func checkNoAxisIsHidden(all []given) error {
	for _, g := range all {
		if i := indexOf(all, key{level: g.level, name: g.name}); g.only != "" && i >= 0 && all[i].swept {
			return blame(g.entry(), errors.New("it would override the values swept by "+all[i].entry().Origin))
		}
	}
	return nil
}
