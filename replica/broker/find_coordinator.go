package broker

import (
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/group"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.FindCoordinator, 0, 4, (*client).findCoordinator) }

// What a FindCoordinator request can ask about.
const (
	groupKeyType = iota
	transactionKeyType
	shareKeyType
)

func (c *client) findCoordinator(req *kmsg.FindCoordinatorRequest) kmsg.Response {
	resp, refusal := kmsg.NewPtrFindCoordinatorResponse(), c.prepareCoordinators(req.CoordinatorType, req.Version)
	view := c.replicas.View()
	find := func(key string) kmsg.FindCoordinatorResponseCoordinator {
		at, err := endpoint{id: -1, port: -1}, refusal
		if err == nil {
			at, err = coordinatorOf(key, view.Image)
		}
		found := kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: at.id, Host: at.host, Port: at.port}
		found.ErrorCode, found.ErrorMessage = describe(err)
		return found
	}
	if req.Version < 4 {
		found := find(req.CoordinatorKey)
		resp.ErrorCode, resp.ErrorMessage = found.ErrorCode, found.ErrorMessage
		resp.NodeID, resp.Host, resp.Port = found.NodeID, found.Host, found.Port
	}
	for _, key := range distinct(req.CoordinatorKeys) {
		resp.Coordinators = append(resp.Coordinators, find(key))
	}
	return resp
}

func coordinatorOf(id string, image *meta.Image) (endpoint, error) {
	if topic := image.Topics[offsetsTopic]; topic != nil {
		if leader := topic.Partitions[group.PartitionFor(id, len(topic.Partitions))].Leader; leader != meta.NoLeader {
			return endpointOf(image.Brokers[leader]), nil
		}
	}
	return endpoint{id: -1, port: -1}, kerr.CoordinatorNotAvailable
}

// prepareCoordinators creates the offsets topic on first need.
func (c *client) prepareCoordinators(keyType int8, version int16) error {
	switch {
	case keyType == transactionKeyType && version < 3:
		// These are librdkafka's versions. It retries on any other code, and never shows the message.
		return refuse(kerr.TransactionalIDAuthorizationFailed, "%v", errTransactions)
	case keyType == transactionKeyType:
		return errTransactions
	case keyType == shareKeyType:
		return refuse(kerr.UnsupportedVersion, "highwater does not support share groups")
	case keyType != groupKeyType:
		return refuse(kerr.InvalidRequest, "there is no coordinator of type %d", keyType)
	case c.replicas.View().Topic(offsetsTopic) != nil:
		return nil
	}
	_, err, _ := c.groups.creation.Do(offsetsTopic, func() (any, error) { return nil, c.createOffsetsTopic() })
	if err != nil {
		return refuse(kerr.CoordinatorNotAvailable, "cannot create %s: %v", offsetsTopic, err)
	}
	return nil
}

// createOffsetsTopic makes do with the brokers there are, so that a lone one works as it comes.
func (c *client) createOffsetsTopic() error {
	changes := c.beginChanges(autoCreateWaitMillis)
	defer changes.end()
	view, cfg := c.replicas.View(), c.cfg.Groups
	command := newTopicCommand(offsetsTopic, view.Config)
	command.Partitions = cfg.TopicPartitions
	command.ReplicationFactor = int16(min(int(cfg.TopicReplicationFactor), len(view.Image.Brokers)))
	command.Config = []config.Entry{
		{Name: "cleanup.policy", Value: "compact"},
		{Name: "compression.type", Value: "producer"},
		{Name: "segment.bytes", Value: strconv.FormatInt(cfg.TopicSegmentBytes, 10)},
	}
	switch err := changes.createTopic(command); {
	case errors.Is(err, kerr.TopicAlreadyExists):
	case err != nil:
		if c.groups.warnings.Allow() {
			c.log.Warn("cannot create the offsets topic, so groups cannot work", "cause", err)
		}
		return err
	case command.ReplicationFactor < cfg.TopicReplicationFactor:
		c.log.Warn("the offsets topic has fewer replicas than offsets.topic.replication.factor, for want of brokers",
			"replicas", command.ReplicationFactor)
	}
	return nil
}

// distinct drops repeats, which must not multiply a reply.
func distinct[T comparable](items []T) (kept []T) {
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			kept, seen[item] = append(kept, item), true
		}
	}
	return kept
}
