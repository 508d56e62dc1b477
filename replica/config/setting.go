// Package config holds the settings of brokers and topics. One table gives each
// setting's names, type, default, range and help; parsing, DescribeConfigs and
// docs/settings.md all derive from it.
//
// Values that people type, in files and flags, are read generously: 1kb, 20_000
// and "3" are numbers. Values that arrive in a request are read as strictly as
// Kafka reads them.
package config

import (
	"maps"
	"slices"

	"github.com/agnivade/levenshtein"
)

// A Setting is one row of the table: a broker setting, a topic setting, or a
// topic setting together with the broker setting that is its default.
type Setting struct {
	Name      string // on a broker; empty if only topics have it
	TopicName string // on a topic; empty if only brokers have it
	Default   string // empty if there is none
	Help      string
	Extension bool // Kafka has no such setting

	domain   domain
	scope    scope
	fallback string // the broker setting that applies while this one is unset
	pinned   bool   // a topic takes the broker's value when it is created, and never later
}

// scope says where a broker setting can be changed while the cluster runs.
type scope int8

const (
	static scope = iota
	dynamic
	clusterOnly
)

var (
	brokerSettings = indexBy(func(s *Setting) string { return s.Name })
	topicSettings  = indexBy(func(s *Setting) string { return s.TopicName })
)

func indexBy(name func(*Setting) string) map[string]*Setting {
	index := make(map[string]*Setting)
	for _, section := range table {
		for i := range section.settings {
			if s := &section.settings[i]; name(s) != "" {
				index[name(s)] = s
			}
		}
	}
	return index
}

// LookupBroker finds a setting by the name it has on a broker.
func LookupBroker(name string) (Setting, bool) { return lookup(brokerSettings, name) }

// LookupTopic finds a setting by the name it has on a topic.
func LookupTopic(name string) (Setting, bool) { return lookup(topicSettings, name) }

func lookup(index map[string]*Setting, name string) (Setting, bool) {
	if s, ok := index[name]; ok {
		return *s, true
	}
	return Setting{}, false
}

// BrokerNames returns the names of all broker settings, sorted.
func BrokerNames() []string { return slices.Sorted(maps.Keys(brokerSettings)) }

// TopicNames returns the names of all topic settings, sorted.
func TopicNames() []string { return slices.Sorted(maps.Keys(topicSettings)) }

// Type returns the type that DescribeConfigs reports for the setting.
func (s Setting) Type() Type { return s.domain.wireType }

// Normalize checks a value as a person typed it and returns it in the form
// that Kafka accepts too. The error does not repeat the setting's name.
func (s Setting) Normalize(text string) (string, error) {
	v, err := s.domain.parseTyped(text)
	return v.text, err
}

// Nearest returns the first of the candidates that the fewest edits turn name
// into, or "" if there are none.
func Nearest(name string, candidates []string) string {
	// The cost is quadratic and a client chooses the name.
	name = name[:min(len(name), 200)]
	nearest, least := "", 0
	for _, c := range candidates {
		if d := levenshtein.ComputeDistance(name, c); nearest == "" || d < least {
			nearest, least = c, d
		}
	}
	return nearest
}
