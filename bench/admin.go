package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/internal/suite"
)

const (
	connectTimeout = 10 * time.Second
	adminTimeout   = time.Minute
)

// admin creates and deletes a run's topics on one cluster.
type admin struct{ client *kadm.Client }

func newAdmin(bootstrap []string, security []kgo.Opt) (*admin, error) {
	client, err := kadm.NewOptClient(append([]kgo.Opt{
		kgo.SeedBrokers(bootstrap...),
		kgo.ClientID("highwater-harness"),
		kgo.MetadataMinAge(10 * time.Millisecond), // Answers are cached for this long.
		kgo.RetryTimeout(connectTimeout),
		kgo.RequestRetries(4),
	}, security...)...)
	if err != nil {
		return nil, err
	}
	client.SetTimeoutMillis(int32(adminTimeout.Milliseconds()))
	return &admin{client}, nil
}

func (a *admin) close() { a.client.Close() }

func (a *admin) countBrokers(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	brokers, err := a.client.ListBrokers(ctx)
	return len(brokers), err
}

func (a *admin) createTopics(ctx context.Context, c *suite.Config, names []string) error {
	return requestTopics(ctx, a.client.CreateTopics, c, names)
}

// validateTopic asks whether the cluster would create such a topic.
func (a *admin) validateTopic(ctx context.Context, c *suite.Config, name string) error {
	return requestTopics(ctx, a.client.ValidateCreateTopics, c, []string{name})
}

type createCall func(context.Context, int32, int16, map[string]*string, ...string) (kadm.CreateTopicResponses, error)

func requestTopics(ctx context.Context, call createCall, c *suite.Config, names []string) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	settings := map[string]*string{}
	for name, value := range c.Topic {
		settings[name] = &value
	}
	responses, err := call(ctx, int32(c.Partitions), int16(c.ReplicationFactor), settings, names...)
	if err != nil {
		return err
	}
	for _, r := range responses.Sorted() {
		if r.Err != nil {
			return refusal(r.Err, r.ErrMessage)
		}
	}
	return nil
}

// refusal keeps the broker's own message, which says more than the code's.
func refusal(code error, message string) error {
	if message == "" {
		return code
	}
	return fmt.Errorf("%s (%w)", message, code)
}

func (a *admin) deleteTopics(ctx context.Context, names []string) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	responses, err := a.client.DeleteTopics(ctx, names...)
	if err != nil {
		return err
	}
	for _, r := range responses.Sorted() {
		if r.Err != nil && !errors.Is(r.Err, kerr.UnknownTopicOrPartition) {
			return refusal(r.Err, r.ErrMessage)
		}
	}
	return nil
}

// deleteTopicsLike deletes the topics of one run, whose prefix is random.
func (a *admin) deleteTopicsLike(ctx context.Context, prefix string) error {
	topics, err := a.client.ListTopics(ctx)
	if err != nil {
		return err
	}
	return a.deleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) }))
}
