package config

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// kafkaOnlyText names the broker settings of Kafka 4.4 that the table lacks,
// and those that Kafka 4.0 removed but older files still hold.
//
//go:embed kafka_only.txt
var kafkaOnlyText string

var (
	kafkaOnlyBroker = strings.Fields(kafkaOnlyText)
	// Families of settings whose names continue with a name of the user's.
	kafkaOnlyPrefixes = []string{"config.providers.", "listener.name.", "rlmm.config.", "rsm.config.", "zookeeper."}
	kafkaOnlyTopic    = []string{
		"compression.gzip.level", "compression.lz4.level", "compression.zstd.level",
		"errors.deadletterqueue.group.enable", "preallocate",
		"follower.replication.throttled.replicas", "leader.replication.throttled.replicas",
		"local.retention.bytes", "local.retention.ms", "remote.copy.lag.bytes", "remote.copy.lag.ms",
		"remote.log.copy.disable", "remote.log.delete.on.disable", "remote.storage.enable",
	}
)

// IsKafkaOnlyBroker reports whether name is a broker setting that Kafka has and
// highwater lacks.
func IsKafkaOnlyBroker(name string) bool {
	return slices.Contains(kafkaOnlyBroker, name) ||
		slices.ContainsFunc(kafkaOnlyPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsKafkaOnlyTopic reports whether name is a topic setting that Kafka has and
// highwater lacks.
func IsKafkaOnlyTopic(name string) bool { return slices.Contains(kafkaOnlyTopic, name) }

// checkIgnorable refuses those of Kafka's settings that ask for protection: to
// ignore one would leave open what its author believes closed.
func checkIgnorable(e Entry) error {
	text := unquote(strings.TrimSpace(e.Value))
	if text == "" {
		return nil
	}
	switch e.Name {
	case "authorizer.class.name":
		return errors.New("ACLs are not supported; remove the setting to run without access control")
	case "create.topic.policy.class.name", "alter.config.policy.class.name":
		return errors.New("policy plug-ins are not supported; remove the setting to run without the policy")
	case "security.inter.broker.protocol":
		return checkProtocol(text)
	}
	return nil
}

func checkProtocol(protocol string) error {
	if !strings.EqualFold(protocol, "PLAINTEXT") {
		return fmt.Errorf("%s is not supported: highwater speaks PLAINTEXT only, without TLS or SASL", protocol)
	}
	return nil
}

func unknownBrokerSetting(name string) error {
	if IsKafkaOnlyBroker(name) {
		return errors.New("highwater does not support this Kafka setting")
	}
	if s, ok := topicSettings[name]; ok && s.Name != "" {
		return fmt.Errorf("this is a topic setting; on a broker its name is %s", s.Name)
	}
	return fmt.Errorf("unknown broker setting; the nearest is %s", Nearest(name, append(BrokerNames(), kafkaOnlyBroker...)))
}

func unknownTopicSetting(name string) error {
	if IsKafkaOnlyTopic(name) {
		return errors.New("highwater does not support this Kafka topic setting")
	}
	if s, ok := brokerSettings[name]; ok && s.TopicName != "" {
		return fmt.Errorf("this is a broker setting; on a topic its name is %s", s.TopicName)
	}
	return fmt.Errorf("unknown topic setting; the nearest is %s", Nearest(name, TopicNames()))
}
