package suite

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/replica/config"
)

// Target is what a configuration measures: Highwater, Kafka, Chain, or the host:port of a running cluster.
type Target string

const (
	// Highwater is a cluster that the run starts from its own binary.
	Highwater Target = "highwater"
	// Kafka is an Apache Kafka that the run starts.
	Kafka Target = "kafka"
	// Chain is the bare chain, a reference that the run starts from its own binary.
	Chain Target = "chain"
)

// IsRunning reports whether the target is somebody else's cluster, known only by its address.
func (t Target) IsRunning() bool { return t != Highwater && t != Kafka && t != Chain }

// IsLocal reports whether the target is on this machine.
func (t Target) IsLocal() bool {
	host, _, _ := net.SplitHostPort(string(t))
	return !t.IsRunning() || host == "localhost" || net.ParseIP(host).IsLoopback()
}

// level is who a setting is given to.
type level int

const (
	harnessLevel level = iota
	topicLevel
	brokerLevel
)

// key is what a typed name refers to. Names with equal keys are one setting.
type key struct {
	only  Target // empty unless a prefix confines it
	level level
	name  string
}

// resolve finds a name among the settings of the harness, of topics and of
// brokers, in that order. A broker setting with a topic form becomes that form,
// so that configurations which differ only in it can share a cluster.
func resolve(typed string) (key, error) {
	only, name, confined := strings.Cut(typed, ":")
	if !confined {
		only, name = "", typed
	} else if Target(only).IsRunning() {
		return key{}, errors.New("the prefix before a colon must be highwater, kafka or chain")
	}
	if name == "target" && confined {
		return key{}, errors.New("target takes no prefix")
	}
	k, ok := lookup(name)
	if !ok {
		return key{}, fmt.Errorf("unknown setting; the nearest is %s", nearest(name))
	}
	k.only = Target(only)
	return k, nil
}

func lookup(name string) (key, bool) {
	if _, ok := harnessSetting(name); ok {
		return key{level: harnessLevel, name: name}, true
	}
	for _, candidate := range []string{name, strings.TrimPrefix(name, "topic.")} {
		if _, ok := config.LookupTopic(candidate); ok || config.IsKafkaOnlyTopic(candidate) {
			return key{level: topicLevel, name: candidate}, true
		}
	}
	if s, _ := config.LookupBroker(name); s.TopicName != "" {
		return key{level: topicLevel, name: s.TopicName}, true
	}
	// The whole name goes first, because some of Kafka's own start with "broker.".
	for _, candidate := range []string{name, strings.TrimPrefix(name, "broker.")} {
		if _, ok := config.LookupBroker(candidate); ok || config.IsKafkaOnlyBroker(candidate) {
			return key{level: brokerLevel, name: candidate}, true
		}
	}
	return key{}, false
}

func harnessSetting(name string) (setting, bool) {
	i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name })
	if i < 0 {
		return setting{}, false
	}
	return settings[i], true
}

func nearest(name string) string {
	var names []string
	for _, s := range settings {
		names = append(names, s.name)
	}
	names = slices.Concat(names, config.TopicNames(), config.BrokerNames())
	for _, topic := range config.TopicNames() {
		names = append(names, "topic."+topic)
	}
	for _, broker := range config.BrokerNames() {
		names = append(names, "broker."+broker)
	}
	return config.Nearest(strings.ToLower(name), names)
}

// clusterSetting returns highwater's row for a topic or broker setting, if it has one.
func (k key) clusterSetting() (config.Setting, bool) {
	if k.level == topicLevel {
		return config.LookupTopic(k.name)
	}
	return config.LookupBroker(k.name)
}

// normalize checks a value and returns the one way in which results spell it.
func (k key) normalize(text string) (string, error) {
	if k.level == harnessLevel {
		s, _ := harnessSetting(k.name)
		var scratch Config
		if err := s.set(&scratch, unquote(text)); err != nil {
			return "", err
		}
		return s.get(&scratch), nil
	}
	if s, ok := k.clusterSetting(); ok {
		return s.Normalize(text)
	}
	return text, nil // Only Kafka has the setting, and only Kafka can judge the value.
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return strings.TrimSpace(text[1 : n-1])
	}
	return text
}
