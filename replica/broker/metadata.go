package broker

import (
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.Metadata, 0, 12, (*client).metadata) }

// autoCreateWaitMillis is short, because clients ask again.
const autoCreateWaitMillis = 2000

// Without ACLs, every operation that applies is allowed.
const (
	allTopicOperations   = 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<8 | 1<<10 | 1<<11
	allClusterOperations = 1<<5 | 1<<7 | 1<<8 | 1<<9 | 1<<10 | 1<<11 | 1<<12
)

func (c *client) metadata(req *kmsg.MetadataRequest) kmsg.Response {
	var failures map[string]error
	if c.cfg.AutoCreateTopics && (req.Version < 4 || req.AllowAutoTopicCreation) {
		failures = c.autoCreate(req.Topics)
	}
	resp, view := kmsg.NewPtrMetadataResponse(), c.replicas.View()
	resp.ClusterID, resp.ControllerID = &view.Image.ClusterID, c.controllerID(view.Image)
	for _, b := range liveBrokers(view.Image) {
		resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: b.id, Host: b.host, Port: b.port, Rack: b.rack})
	}
	if req.Topics == nil || (req.Version == 0 && len(req.Topics) == 0) {
		for _, t := range view.Topics() {
			resp.Topics = append(resp.Topics, describeTopic(t.Topic, view.Image))
		}
	}
	seen := map[*live.Topic]bool{} // Repeating a name must not multiply the reply.
	for _, asked := range req.Topics {
		t := view.TopicByID(asked.TopicID)
		if t == nil && asked.Topic != nil {
			t = view.Topic(*asked.Topic)
		}
		if t == nil {
			resp.Topics = append(resp.Topics, missingTopic(asked, failures, req.Version))
		} else if !seen[t] {
			seen[t] = true
			resp.Topics = append(resp.Topics, describeTopic(t.Topic, view.Image))
		}
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = allClusterOperations
	}
	for i := range resp.Topics {
		if req.IncludeTopicAuthorizedOperations {
			resp.Topics[i].AuthorizedOperations = allTopicOperations
		}
	}
	return resp
}

// autoCreate creates the topics that are missing, and returns why it could not.
func (c *client) autoCreate(topics []kmsg.MetadataRequestTopic) map[string]error {
	changes := c.beginChanges(autoCreateWaitMillis)
	defer changes.end()
	view, failures := c.replicas.View(), map[string]error{}
	for _, asked := range topics {
		if asked.Topic == nil || view.Topic(*asked.Topic) != nil || isInternal(*asked.Topic) {
			continue
		}
		err := changes.createTopic(newTopicCommand(*asked.Topic, view.Config))
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) && !errors.Is(err, kerr.RequestTimedOut) {
			failures[*asked.Topic] = err
		}
	}
	return failures
}

func missingTopic(asked kmsg.MetadataRequestTopic, failures map[string]error, version int16) kmsg.MetadataResponseTopic {
	topic := kmsg.NewMetadataResponseTopic()
	topic.Topic, topic.TopicID = asked.Topic, asked.TopicID
	switch {
	case asked.Topic == nil || asked.TopicID != meta.TopicID{}:
		topic.ErrorCode = kerr.UnknownTopicID.Code
		if version < 12 {
			topic.Topic = new("") // It may not be null yet.
		}
	case engine.ValidateTopicName(*asked.Topic) != nil:
		topic.ErrorCode = kerr.InvalidTopicException.Code
	case failures[*asked.Topic] != nil:
		topic.ErrorCode = errorCode(failures[*asked.Topic])
	default:
		topic.ErrorCode = kerr.UnknownTopicOrPartition.Code
	}
	return topic
}

func describeTopic(t *meta.Topic, image *meta.Image) kmsg.MetadataResponseTopic {
	topic := kmsg.NewMetadataResponseTopic()
	topic.Topic, topic.TopicID, topic.IsInternal = &t.Name, t.ID, isInternal(t.Name)
	topic.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(t.Partitions))
	for i, p := range t.Partitions {
		described := kmsg.MetadataResponseTopicPartition{
			Partition: int32(i), Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, ISR: p.ISR,
		}
		if p.Leader == meta.NoLeader {
			described.ErrorCode = kerr.LeaderNotAvailable.Code
		}
		for _, id := range p.Replicas {
			if image.Brokers[id].Fenced {
				described.OfflineReplicas = append(described.OfflineReplicas, id)
			}
		}
		topic.Partitions[i] = described
	}
	return topic
}

// endpoint is a broker as clients are told of it.
type endpoint struct {
	id   int32
	host string
	port int32
	rack *string
}

func liveBrokers(image *meta.Image) (brokers []endpoint) {
	for _, id := range slices.Sorted(maps.Keys(image.Brokers)) {
		if b := image.Brokers[id]; !b.Fenced {
			brokers = append(brokers, endpointOf(b))
		}
	}
	return brokers
}

func endpointOf(b meta.Broker) endpoint {
	// The broker built its address from a listener, so it parses.
	host, port, _ := net.SplitHostPort(b.ClientAddress)
	number, _ := strconv.Atoi(port)
	e := endpoint{id: b.ID, host: host, port: int32(number)}
	if b.Rack != "" {
		e.rack = &b.Rack
	}
	return e
}

// controllerID is where clients send administrative requests, which any broker serves.
func (b *broker) controllerID(image *meta.Image) int32 {
	if brokers := liveBrokers(image); len(brokers) > 0 && image.Brokers[b.cfg.NodeID].Fenced {
		return brokers[0].id
	}
	return b.cfg.NodeID
}

// offsetsTopic holds the offsets that consumer groups commit.
const offsetsTopic = "__consumer_offsets"

func isInternal(topic string) bool { return topic == offsetsTopic }
