package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// told is the settings of a broker and of a topic, as a cluster describes them.
type told struct{ broker, topic []kadm.Config }

// askSettings retries, because a broker may hear late of a new topic.
func (a *admin) askSettings(ctx context.Context, topic string) (t told, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for {
		t.topic, err = settingsIn(a.client.DescribeTopicConfigs(ctx, topic))
		if !errors.Is(err, kerr.UnknownTopicOrPartition) || !await.Time(ctx, 10*time.Millisecond) {
			break
		}
	}
	if err != nil {
		return t, err
	}
	brokers, err := a.client.ListBrokers(ctx)
	if err == nil && len(brokers) > 0 {
		t.broker, err = settingsIn(a.client.DescribeBrokerConfigs(ctx, brokers[0].NodeID))
	}
	if errors.Is(err, kerr.ClusterAuthorizationFailed) { // Many users may describe only their topics.
		err = nil
	}
	return t, err
}

func settingsIn(described kadm.ResourceConfigs, err error) ([]kadm.Config, error) {
	if err != nil || len(described) == 0 {
		return nil, err
	}
	return described[0].Configs, described[0].Err
}

// readBack returns the settings in effect for c on one of its topics, and fails if any is not what was given.
func (f *fleet) readBack(ctx context.Context, s *site, c *suite.Config, topic string) (*result.ReadBack, error) {
	t, err := s.askSettings(ctx, topic)
	if err != nil && c.Target.IsRunning() {
		return nil, nil // It has accepted the settings, and need not show them.
	} else if err != nil {
		return nil, fmt.Errorf("reading the settings back from %s: %w", c.Target, err)
	}
	broker := map[string]string{}
	for _, e := range c.Broker {
		broker[e.Name] = e.Value
	}
	delete(broker, "metrics.listener") // Each node has its own.
	r := &result.ReadBack{Broker: effective(t.broker, broker, config.LookupBroker), Topic: effective(t.topic, c.Topic, config.LookupTopic)}
	if err := cmp.Or(checkEffect(broker, r.Broker), checkEffect(c.Topic, r.Topic)); err != nil {
		return nil, fmt.Errorf("%s %w", c.Target, err)
	}
	if c.Target.IsRunning() {
		return r, nil
	}
	f.defaults[c.Target] = effective(slices.DeleteFunc(t.topic, func(s kadm.Config) bool { return s.Source != kmsg.ConfigSourceDefaultConfig }), nil, config.LookupTopic)
	return r, checkSameDefaults(f.defaults[suite.Highwater], f.defaults[suite.Kafka])
}

// effective keeps what was given and what highwater knows, in highwater's
// spelling. That leaves out secrets, addresses and paths.
func effective(described []kadm.Config, given map[string]string, lookup func(string) (config.Setting, bool)) map[string]string {
	values := map[string]string{}
	for _, d := range described {
		setting, known := lookup(d.Key)
		_, wasGiven := given[d.Key]
		isPlace := cluster.IsReserved(d.Key) || d.Key == "broker.rack" || d.Key == "metrics.listener" || strings.Contains(d.MaybeValue(), "/")
		if d.Value == nil || d.Sensitive || !wasGiven && (!known || isPlace) {
			continue
		}
		values[d.Key] = *d.Value
		if !known {
			continue
		}
		if normal, err := setting.Normalize(*d.Value); err == nil {
			values[d.Key] = normal
		}
	}
	return values
}

func checkEffect(given, effective map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if got, ok := effective[name]; !ok {
			return fmt.Errorf("lacks the setting %s: it does not report it", name)
		} else if !sameValue(got, given[name]) {
			return fmt.Errorf("was given %s=%s, and reports %s", name, given[name], got)
		}
	}
	return nil
}

func sameValue(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && x == y || strings.EqualFold(strings.ReplaceAll(a, " ", ""), strings.ReplaceAll(b, " ", ""))
}

// checkSameDefaults finds a topic setting that nobody chose and that would tilt a comparison, as another version of Kafka may have.
func checkSameDefaults(highwater, kafka map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(highwater)) {
		if theirs, ok := kafka[name]; ok && !sameValue(theirs, highwater[name]) {
			return fmt.Errorf("%s is %s on highwater and %s on this Kafka; choose one with --set topic.%[1]s=VALUE", name, highwater[name], theirs)
		}
	}
	return nil
}
