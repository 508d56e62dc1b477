package config

import (
	"math"
	"time"
)

// An assignment is a checked value and where it came from.
type assignment struct {
	value
	entry  Entry
	source Source
}

// A layer holds the assignments of one source, by name. It is not changed
// once built, so copies of a Broker share their layers.
type layer map[string]assignment

var defaults = func() layer {
	l := make(layer)
	for name, s := range brokerSettings {
		if s.Default == "" {
			continue
		}
		v, err := s.domain.parse(s.Default)
		if err != nil {
			panic("config: default of " + name + ": " + err.Error())
		}
		l[name] = assignment{v, Entry{Name: name, Value: s.Default}, SourceDefault}
	}
	return l
}()

// values are a broker's settings, in layers that override one another.
type values struct {
	own, clusterWide, static layer
}

// assigned returns the value that the named setting itself has.
func (v values) assigned(name string) (assignment, bool) {
	for _, l := range [...]layer{v.own, v.clusterWide, v.static, defaults} {
		if a, ok := l[name]; ok {
			return a, true
		}
	}
	return assignment{entry: Entry{Name: name}, source: SourceDefault}, false
}

// get returns the value in effect: the setting's own or else its fallback's,
// converted to the setting's unit.
func (v values) get(name string) assignment {
	s := brokerSettings[name]
	a, ok := v.assigned(name)
	if ok || s.fallback == "" {
		return a
	}
	a = v.get(s.fallback)
	if tick := s.domain.tick; tick != 0 && a.integer > 0 {
		a.value = integerValue(a.integer * int64(brokerSettings[s.fallback].domain.tick/tick))
	}
	return a
}

func (v values) int(name string) int       { return int(v.get(name).integer) }
func (v values) bool(name string) bool     { return v.get(name).text == "true" }
func (v values) list(name string) []string { return splitList(v.get(name).text) }

func (v values) duration(name string) time.Duration {
	return toDuration(v.get(name).integer, brokerSettings[name].domain.tick)
}

// toDuration saturates, so that Kafka's "never" stays the longest duration.
func toDuration(n int64, tick time.Duration) time.Duration {
	if n > math.MaxInt64/int64(tick) {
		return math.MaxInt64
	}
	return time.Duration(n) * tick
}

// checkOrder requires low <= high, and blames one that somebody set.
func checkOrder(low, high assignment) error {
	switch {
	case low.integer <= high.integer:
		return nil
	case low.source < high.source:
		return low.entry.blamef("%s must not exceed %s, which is %s", low.text, high.entry.Name, high.text)
	}
	return high.entry.blamef("%s must not be below %s, which is %s", high.text, low.entry.Name, low.text)
}
