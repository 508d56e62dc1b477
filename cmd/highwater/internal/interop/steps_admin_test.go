//go:build interop

package interop

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// topicSettings has values that change what a Produce does. None lets time delete or compact a record.
var topicSettings = []struct {
	name    string
	values  []string
	invalid []string
}{
	{"cleanup.policy", []string{"delete", "compact", "compact,delete"}, []string{"shred", "Compact"}},
	{"compression.type", []string{"producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"}, []string{"none", "GZIP"}},
	{"max.message.bytes", []string{"2000", "1048588", " 5000 "}, []string{"-1", "1kb", "", "2147483648"}},
	{"message.timestamp.type", []string{"CreateTime", "LogAppendTime"}, []string{"Now"}},
	{"message.timestamp.before.max.ms", []string{"3600000", "9223372036854775807"}, []string{"-1"}},
	{"min.insync.replicas", []string{"1", "2"}, []string{"0", "1.0"}},
	{"min.cleanable.dirty.ratio", []string{"0.5", "1", "0"}, []string{"1.5", "half"}},
	{"retention.ms", []string{"-1", "86400000"}, []string{"-2"}},
	{"segment.bytes", []string{"1048576"}, []string{"1048575"}},
	{"unclean.leader.election.enable", []string{"true", "FALSE"}, []string{"yes"}},
}

func (s *side) setting() (name string, value *string) {
	setting := pick(s, topicSettings...)
	return mostly(s, setting.name, setting.name, "no.such.setting"), mostly(s, new(pick(s, setting.values...)), nil, new(pick(s, setting.invalid...)))
}

// isCompared leaves out a default min.insync.replicas, which Kafka stores as a live change to the cluster.
func isCompared(name string, source kmsg.ConfigSource) bool {
	if name == "min.insync.replicas" {
		return source == kmsg.ConfigSourceDynamicTopicConfig
	}
	for _, setting := range topicSettings {
		if setting.name == name {
			return true
		}
	}
	return false
}

func (s *side) replicas() []int32 { return mostly(s, []int32{1}, []int32{}, []int32{2}, []int32{1, 1}) }

func createTopics(s *side) {
	req := versioned(s, &kmsg.CreateTopicsRequest{TimeoutMillis: timeoutMillis, ValidateOnly: s.oneIn(6)})
	req.Topics = some(s, func() kmsg.CreateTopicsRequestTopic {
		topic := kmsg.CreateTopicsRequestTopic{
			Topic: s.topic(), NumPartitions: mostly[int32](s, 2, -1, 0, -2), ReplicationFactor: mostly[int16](s, 1, -1, 0, 2),
		}
		if s.oneIn(5) {
			topic.NumPartitions, topic.ReplicationFactor = mostly[int32](s, -1, 2), mostly[int16](s, -1, 1)
			for index := range int32(2) {
				topic.ReplicaAssignment = append(topic.ReplicaAssignment,
					kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: mostly(s, index, 5), Replicas: s.replicas()})
			}
		}
		if s.oneIn(2) {
			name, value := s.setting()
			topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: name, Value: value}}
		}
		return topic
	})
	ask(s, req, func(resp *kmsg.CreateTopicsResponse) {
		for i := range resp.Topics {
			resp.Topics[i].Configs = slices.DeleteFunc(resp.Topics[i].Configs, func(c kmsg.CreateTopicsResponseTopicConfig) bool {
				return !isCompared(c.Name, kmsg.ConfigSource(c.Source))
			})
		}
	})
	s.settle()
}

func deleteTopics(s *side) {
	req := versioned(s, &kmsg.DeleteTopicsRequest{TimeoutMillis: timeoutMillis})
	req.TopicNames = some(s, func() string { return strings.Replace(s.topic(), s.prefix+"a", s.prefix+"c.d", 1) }) // One topic lasts.
	ask(s, req, func(resp *kmsg.DeleteTopicsResponse) {
		for _, topic := range resp.Topics {
			for at := range s.ends {
				if topic.ErrorCode == 0 && at.topic == *topic.Topic {
					delete(s.ends, at)
				}
			}
		}
	})
	s.settle()
}

func createPartitions(s *side) {
	req := versioned(s, &kmsg.CreatePartitionsRequest{TimeoutMillis: timeoutMillis, ValidateOnly: s.oneIn(4)})
	req.Topics = some(s, func() kmsg.CreatePartitionsRequestTopic {
		topic := kmsg.CreatePartitionsRequestTopic{Topic: s.topic(), Count: pick[int32](s, -1, 0, 2, 3, 3, 4)}
		if s.oneIn(3) {
			topic.Assignment = some(s, func() kmsg.CreatePartitionsRequestTopicAssignment {
				return kmsg.CreatePartitionsRequestTopicAssignment{Replicas: s.replicas()}
			})
		}
		return topic
	})
	s.tell(req)
	s.settle()
}

func metadata(s *side) {
	req := versioned(s, &kmsg.MetadataRequest{
		AllowAutoTopicCreation: s.oneIn(3), IncludeClusterAuthorizedOperations: s.oneIn(2), IncludeTopicAuthorizedOperations: s.oneIn(2),
	})
	if !s.oneIn(6) {
		req.Topics = some(s, func() kmsg.MetadataRequestTopic { return kmsg.MetadataRequestTopic{Topic: new(s.topic())} })
	}
	if req.Version < 4 || req.AllowAutoTopicCreation {
		// Kafka creates topics in the background, so only what comes of it is compared.
		for _, topic := range req.Topics {
			s.autoCreate(topic)
		}
	}
	ask(s, req, func(resp *kmsg.MetadataResponse) {
		if len(req.Topics) == 0 {
			resp.Topics = slices.DeleteFunc(resp.Topics, func(t kmsg.MetadataResponseTopic) bool { return !s.owns(*t.Topic) })
		}
	})
}

func (s *side) autoCreate(topic kmsg.MetadataRequestTopic) {
	if *topic.Topic == s.prefix+"c_d" || *topic.Topic == s.prefix+"c.d" { // Only one of them can exist, and Kafka does not say so.
		*topic.Topic = s.prefix + "b"
	}
	req := &kmsg.MetadataRequest{Version: 1, Topics: []kmsg.MetadataRequestTopic{topic}}
	const unknownTopic = 3
	if call[*kmsg.MetadataResponse](s.conn, req).Topics[0].ErrorCode == unknownTopic {
		await(s.t, "the topic is created", func() bool { return call[*kmsg.MetadataResponse](s.conn, req).Topics[0].ErrorCode == 0 })
		s.settle()
	}
}

func describeCluster(s *side) {
	s.tell(versioned(s, &kmsg.DescribeClusterRequest{IncludeClusterAuthorizedOperations: s.oneIn(2), EndpointType: mostly[int8](s, 1, 2, 9)}))
}

func electLeaders(s *side) {
	req := versioned(s, &kmsg.ElectLeadersRequest{ElectionType: pick[int8](s, 0, 1), TimeoutMillis: timeoutMillis})
	if !s.oneIn(6) {
		req.Topics = []kmsg.ElectLeadersRequestTopic{}
		for _, name := range s.topics() {
			req.Topics = append(req.Topics, kmsg.ElectLeadersRequestTopic{Topic: name, Partitions: s.partitions()})
		}
	}
	ask(s, req, func(resp *kmsg.ElectLeadersResponse) {
		if req.Topics == nil {
			resp.Topics = slices.DeleteFunc(resp.Topics, func(t kmsg.ElectLeadersResponseTopic) bool { return !s.owns(t.Topic) })
		}
	})
}

// resource is never one that other sequences share.
func (s *side) resource() (kmsg.ConfigResourceType, string) {
	if s.oneIn(10) {
		return kmsg.ConfigResourceTypeBroker, pick(s, "2", "one")
	}
	return kmsg.ConfigResourceTypeTopic, s.topic()
}

func describeConfigs(s *side) {
	req := versioned(s, &kmsg.DescribeConfigsRequest{IncludeDocumentation: s.oneIn(2)})
	req.Resources = some(s, func() (r kmsg.DescribeConfigsRequestResource) {
		if r.ResourceType, r.ResourceName = s.resource(); s.oneIn(2) {
			r.ConfigNames = some(s, func() string { name, _ := s.setting(); return name })
		}
		return r
	})
	ask(s, req, func(resp *kmsg.DescribeConfigsResponse) {
		for i := range resp.Resources {
			resp.Resources[i].Configs = slices.DeleteFunc(resp.Resources[i].Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
				return !isCompared(c.Name, c.Source)
			})
		}
	})
}

func alterConfigs(s *side) {
	req := versioned(s, &kmsg.AlterConfigsRequest{ValidateOnly: s.oneIn(5)})
	req.Resources = some(s, func() (r kmsg.AlterConfigsRequestResource) {
		r.ResourceType, r.ResourceName = s.resource()
		r.Configs = some(s, func() (c kmsg.AlterConfigsRequestResourceConfig) {
			c.Name, c.Value = s.setting()
			return c
		})
		return r
	})
	// Kafka may never answer if a resource is named twice.
	req.Resources = distinct(req.Resources, func(r kmsg.AlterConfigsRequestResource) string { return r.ResourceName })
	s.tell(req)
	s.settle()
}

func incrementalAlterConfigs(s *side) {
	req := versioned(s, &kmsg.IncrementalAlterConfigsRequest{ValidateOnly: s.oneIn(5)})
	req.Resources = some(s, func() (r kmsg.IncrementalAlterConfigsRequestResource) {
		r.ResourceType, r.ResourceName = s.resource()
		r.Configs = some(s, func() (c kmsg.IncrementalAlterConfigsRequestResourceConfig) {
			c.Name, c.Value = s.setting()
			c.Op = mostly(s, pick[kmsg.IncrementalAlterConfigOp](s, 0, 0, 1), 2, 3)
			if c.Name == "cleanup.policy" {
				c.Op = pick[kmsg.IncrementalAlterConfigOp](s, 0, 1, 2, 3)
			}
			if r.ResourceName == "" { // That is one fault already.
				c.Op = kmsg.IncrementalAlterConfigOpSet
			}
			return c
		})
		return r
	})
	s.tell(req)
	s.settle()
}
