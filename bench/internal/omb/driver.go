package omb

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

const (
	topicBlock    = "topicConfig"
	commonBlock   = "commonConfig"
	producerBlock = "producerConfig"
	consumerBlock = "consumerConfig"
)

var driverKeys = map[string]form{
	"name": anything, "driverClass": kafkaClass, "replicationFactor": whole,
	topicBlock: anything, commonBlock: anything, producerBlock: anything, consumerBlock: anything,
	// The forks
	"reset": boolean, "requestsPerTransaction": whole,
}

var kafkaClassPattern = regexp.MustCompile(`^io\.openmessaging\.benchmark\.driver\.(kafka|redpanda)\.(\w+\.)?(Kafka|Redpanda)\w*Driver$`)

func kafkaClass(text string) (string, error) {
	if !kafkaClassPattern.MatchString(text) {
		return "", errors.New("not a driver for Kafka's protocol, such as io.openmessaging.benchmark.driver.kafka.KafkaBenchmarkDriver")
	}
	return text, nil
}

func (t *translation) driver() error {
	d := document{}
	if t.request.Driver != "" {
		var err error
		if d, err = t.read(t.request.Driver, "driver", driverKeys); err != nil {
			return err
		}
	}
	t.ignore(d.key("name"), "it is a label")
	t.ignore(d.key("driverClass"), "the clients are the harness's own")
	t.ignore(d.key("reset"), "each trial has new topics, and no others are ever deleted")
	t.ignore(d.key("requestsPerTransaction"), noTransactions)
	if d.has("replicationFactor") {
		if err := t.set(d.key("replicationFactor"), "replication.factor", d["replicationFactor"].Value); err != nil {
			return err
		}
	}
	var properties []source
	// A later entry replaces an earlier one, so the common block goes before the clients' own.
	for _, block := range []string{topicBlock, commonBlock, producerBlock, consumerBlock} {
		entries, err := t.readBlock(d, block)
		if err != nil {
			return err
		}
		properties = append(properties, entries...)
	}
	return t.properties(properties)
}

// readBlock puts a block's properties in its place among the keys.
func (t *translation) readBlock(d document, block string) (properties []source, _ error) {
	if !d.has(block) {
		return nil, nil
	}
	// The empty lines give the properties the file's line numbers.
	entries, err := config.ParseProperties(strings.Repeat("\n", d[block].Line-1)+d[block].Value, t.request.Driver)
	if err != nil { // The parser may quote the line.
		line, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), t.request.Driver), " ")
		return nil, fmt.Errorf(`%s%s not a name=value line (write a backslash as \\)`, t.request.Driver, line)
	}
	for _, e := range entries {
		s := source{e, block}
		if err := checkProperty(s); err != nil {
			return nil, err
		}
		properties = append(properties, s)
	}
	if t.ignore(d.key(block), "it is empty"); len(properties) > 0 {
		i := slices.Index(t.sources, d.key(block))
		t.sources = slices.Replace(t.sources, i, i+1, properties...)
	}
	return properties, nil
}

func checkProperty(s source) (err error) {
	_, isTopic := config.LookupTopic(s.Name)
	p, isClient := clientProperties[s.Name]
	switch {
	case s.block == topicBlock && !isTopic && !config.IsKafkaOnlyTopic(s.Name):
		return unknown(s, "a topic's setting", config.TopicNames())
	case s.block != topicBlock && !isClient:
		return unknown(s, "a setting of Kafka's clients", names(clientProperties))
	case p.isSecurity:
		return nil
	case strings.Contains(s.Value, "="):
		return s.blamef("%w", errRunTogether)
	case s.block == topicBlock:
		_, err = suite.Normalize("topic."+s.Name, s.Value)
	default:
		_, err = p.form(s.Value)
	}
	if err != nil {
		return s.blamef("%w", err)
	}
	return nil
}

func (t *translation) properties(all []source) error {
	var security, servers []source
	given := map[string]source{}
	for i, s := range all {
		p := clientProperties[s.Name]
		later := slices.IndexFunc(all[i+1:], func(other source) bool { return replaces(other, s) })
		var err error
		switch {
		case s.block != topicBlock && !p.appliesIn(s.block):
			t.ignore(s, "it belongs in "+p.block)
		case s.Name == "bootstrap.servers":
			servers = append(servers, s)
		case later >= 0:
			t.record(s, "", result.Overridden, "by "+all[i+1+later].name()+" on line "+lineOf(all[i+1+later]))
		case s.block == topicBlock:
			err = t.set(s, "topic."+s.Name, s.Value)
		case p.isSecurity:
			security = append(security, s)
		case p.without != "":
			t.ignore(s, p.without)
		default:
			given[s.Name], err = s, t.set(s, s.Name, s.Value)
		}
		if err != nil {
			return err
		}
	}
	t.connection(servers, security)
	return t.javaDefaults(given)
}

func lineOf(s source) string { return s.Origin[strings.LastIndex(s.Origin, ":")+1:] }

// replaces reports whether a later property takes an earlier one's place.
func replaces(later, earlier source) bool {
	if later.Name != earlier.Name || (later.block == topicBlock) != (earlier.block == topicBlock) {
		return false
	}
	return later.block == topicBlock || clientProperties[later.Name].appliesIn(later.block)
}

// connection lets the driver's credentials go only to the driver's own servers,
// and only if the user names those as the target.
func (t *translation) connection(servers, security []source) {
	running := slices.DeleteFunc(t.values("target"), func(v string) bool { return !suite.Target(v).IsRunning() })
	unlisted := slices.Clone(running)
	for _, s := range servers {
		addresses := strings.FieldsFunc(strings.ToLower(s.Value), func(r rune) bool { return r == ',' || r == ' ' })
		isListed := func(target string) bool { return slices.Contains(addresses, target) }
		unlisted = slices.DeleteFunc(unlisted, isListed)
		switch {
		case slices.ContainsFunc(running, isListed):
			t.record(s, "", result.Honoured, "the target is one of them")
		case t.flag("target") != "":
			t.record(s, "", result.Overridden, "by "+t.flag("target"))
		default:
			t.record(s, "", result.Overridden, "by the run's own cluster; --set target=HOST:PORT measures yours")
		}
	}
	for _, s := range security {
		switch {
		case t.request.HasClientConfig:
			t.record(s, "", result.Overridden, "by --client-config")
		case len(running) == 0:
			t.ignore(s, "the clusters that the run starts use plain text")
		case len(unlisted) > 0:
			t.ignore(s, "a target is not among bootstrap.servers; --client-config applies to any")
		default:
			t.record(s, "", result.Honoured, "for the running cluster")
			t.Security = append(t.Security, s.Entry)
		}
	}
}

// javaDefaults fills in what the driver leaves to Java's client, where the harness would choose otherwise.
func (t *translation) javaDefaults(given map[string]source) error {
	const inFlight, idempotence = "max.in.flight.requests.per.connection", "enable.idempotence"
	var err error
	if _, ok := given["buffer.memory"]; !ok {
		err = t.set(fallback("buffer.memory", "33554432"), "buffer.memory", "32MiB")
	}
	// It is the same throughout a sweep, so that a sweep of acks changes one thing.
	allowed := !t.ever("acks", func(v string) bool { return v != "all" }) &&
		!t.ever(inFlight, func(v string) bool { n, _ := suite.ParseNumber(v); return n > 5 }) &&
		!slices.ContainsFunc(t.sources, func(s source) bool { return s.Name == "retries" && s.Value == "0" })
	if _, ok := given[idempotence]; !ok {
		err = cmp.Or(err, t.set(fallback(idempotence, fmt.Sprint(allowed)), idempotence, fmt.Sprint(allowed)))
	}
	if s := given[inFlight]; t.fates[s].Fate == result.Honoured && s.Value != "5" &&
		!t.ever(idempotence, func(v string) bool { return v != "true" }) && !t.ever("client", func(v string) bool { return v == "raw" }) {
		t.ignore(s, "client=stock allows 5 when idempotent")
	}
	return err
}
