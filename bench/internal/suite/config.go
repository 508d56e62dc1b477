package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/fault"
	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/replica/config"
)

// PageCache is where a backlog is when its reading begins.
type PageCache string

const (
	Warm    PageCache = "warm"    // where writing it left it
	Evicted PageCache = "evicted" // only on the disk
)

// Reuse is whether a cluster outlives a trial.
type Reuse string

const (
	Shared Reuse = "shared" // it serves every trial that it can
	Fresh  Reuse = "fresh"  // it is started for one trial
)

// Config is one point of a sweep, with every setting filled in and checked.
type Config struct {
	Target               Target
	Brokers, Controllers int // Brokers is 0 for a running cluster of any size
	Broker               []config.Entry
	Reuse                Reuse

	Topics, Partitions, ReplicationFactor int
	Topic                                 map[string]string

	Repeat      int
	Faults      fault.Schedule
	PageCache   PageCache
	Pretouch    int64
	KafkaWarmUp time.Duration // a cap

	spec    load.Spec
	payload payload
	point
}

// Spec is the load of one repeat. Its seed differs between repeats and not
// between configurations, so that those of a repeat are offered the same records.
func (c *Config) Spec(repeat int) load.Spec {
	spec := c.spec
	spec.Seed = spec.Seed*1_000_003 + uint64(repeat)
	return spec
}

// Cluster is equal for configurations that can be measured on the same cluster.
func (c *Config) Cluster() string {
	if c.Target.IsRunning() {
		return string(c.Target)
	}
	identity := fmt.Sprint(c.Target, c.Brokers, c.Controllers, c.Reuse)
	if c.Target == Kafka {
		identity += " warmed for " + c.KafkaWarmUp.String()
	}
	if c.Faults.ActsOnLinks() {
		identity += " with proxies"
	}
	if c.NeedsMetrics() {
		identity += " with metrics"
	}
	for _, e := range c.Broker {
		identity += fmt.Sprintf(" %s=%q", e.Name, e.Value)
	}
	return identity
}

// NeedsMetrics reports whether some of a trial's figures come from the nodes' metrics.
func (c *Config) NeedsMetrics() bool { return c.Target == Highwater && c.spec.Workload == load.Compact }

// assignment is one value of a given setting.
type assignment struct {
	key
	config.Entry
}

func newConfig(assignments []assignment, payloads Payloads) (Config, error) {
	c := defaultConfig()
	if i := slices.IndexFunc(assignments, func(a assignment) bool { return a.key == key{name: "target"} }); i >= 0 {
		c.Target = Target(assignments[i].Value)
	}
	if c.Target.IsRunning() {
		c.Brokers = 0
	}
	topic, broker := map[string]string{}, map[string]config.Entry{}
	// Settings that are confined to the target go last, and so override the others.
	for _, only := range []Target{"", c.Target} {
		for _, a := range assignments {
			if a.only != only {
				continue
			}
			if err := c.apply(a, topic, broker); err != nil {
				return Config{}, blame(a.Entry, err)
			}
		}
	}
	c.spec.Payload = load.Payload{Ratio: c.payload.ratio, Sample: payloads[c.payload.file]}
	c.Topic = map[string]string{}
	maps.Copy(c.Topic, c.spec.TopicSettings())
	maps.Copy(c.Topic, topic)
	for name, value := range c.brokerDefaults() {
		if _, given := broker[name]; !given {
			broker[name] = config.Entry{Name: name, Value: value}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(broker)) {
		c.Broker = append(c.Broker, broker[name])
	}
	if err := c.check(); err != nil {
		return Config{}, blameMentioned(assignments, err)
	}
	return c, nil
}

// brokerDefaults are where the nodes that a run starts depart from Kafka's defaults.
func (c *Config) brokerDefaults() map[string]string {
	if c.Target.IsRunning() || c.Target == Chain {
		return nil
	}
	defaults := map[string]string{
		// The next trial needs the disk. Kafka looks for work this often, and at 0 that takes a tenth of a core.
		"log.segment.delete.delay.ms":      "100",
		"group.initial.rebalance.delay.ms": "0", // Set-up waits for every member anyway.
	}
	if c.Target == Kafka {
		defaults["log.initial.task.delay.ms"] = "0" // Otherwise it deletes nothing in its first 30 s.
	}
	if c.Target == Highwater && c.Faults.CutsPower() {
		defaults[cluster.SyncJournalSetting] = "true"
	}
	if c.spec.Workload == load.Compact {
		defaults["log.cleaner.backoff.ms"] = "20" // A sleep of 15 s would be charged the idle nodes' CPU.
	}
	return defaults
}

var secretName = regexp.MustCompile(`password|secret|jaas|keystore\.key$`)

func (c *Config) apply(a assignment, topic map[string]string, broker map[string]config.Entry) error {
	if a.level == harnessLevel {
		s, _ := harnessSetting(a.name)
		return s.set(c, a.Value)
	}
	switch s, known := a.clusterSetting(); {
	case secretName.MatchString(a.name):
		return errors.New("settings are recorded in the result, so none may be a secret; a client's belong in --client-config")
	case !known && c.Target == Highwater:
		return fmt.Errorf("highwater lacks this Kafka setting; write kafka:%s to confine it to Kafka", a.name)
	case s.Extension && c.Target == Kafka:
		return fmt.Errorf("kafka lacks this highwater setting; write highwater:%s to confine it to highwater", a.name)
	case a.level == topicLevel:
		topic[a.name] = a.Value
	case c.Target.IsRunning():
		return fmt.Errorf("a broker setting cannot be applied to %s, which is already running; "+
			"set it there, or write highwater:%s to confine it to the clusters that the run starts", c.Target, a.Name)
	case cluster.IsReserved(a.name):
		return errors.New("the harness chooses this for each node; the folder for logs is set by --data")
	default:
		broker[a.name] = config.Entry{Name: a.name, Value: a.Value, Origin: a.Origin}
	}
	return nil
}

// check finds settings that are each valid but contradict one another.
func (c *Config) check() error {
	switch {
	case c.Brokers > 0 && c.ReplicationFactor > c.Brokers:
		return fmt.Errorf("replication.factor=%d needs as many brokers, and brokers=%d", c.ReplicationFactor, c.Brokers)
	case c.Topics*c.Partitions > maxPartitions:
		return fmt.Errorf("topics times partitions is %d, and may be at most %d", c.Topics*c.Partitions, maxPartitions)
	case c.Target.IsRunning() && c.Controllers > 0:
		return fmt.Errorf("controllers cannot be chosen for %s, which is already running", c.Target)
	case c.Target.IsRunning() && c.Reuse == Fresh:
		return fmt.Errorf("cluster=fresh needs a cluster that the run starts, and %s is already running", c.Target)
	case c.PageCache == Evicted && c.Target.IsRunning():
		return fmt.Errorf("page.cache=evicted needs the cluster's files, and %s is not one that the run starts", c.Target)
	case c.PageCache == Evicted && c.spec.FillBytes() == 0:
		return errors.New("page.cache=evicted needs a backlog to evict")
	case slices.ContainsFunc(c.Broker, func(e config.Entry) bool { return e.Name == "delete.topic.enable" && e.Value == "false" }):
		return errors.New("delete.topic.enable must stay true, because each trial deletes its topics")
	}
	if err := cmp.Or(c.spec.Validate(), c.checkChain(), c.checkFaults()); err != nil || c.Target != Highwater {
		return err
	}
	broker, _, err := config.NewBroker(c.Broker)
	if err != nil {
		return err
	}
	var overrides []config.Entry
	for _, name := range slices.Sorted(maps.Keys(c.Topic)) {
		overrides = append(overrides, config.Entry{Name: name, Value: c.Topic[name]})
	}
	_, err = broker.Topic(overrides)
	return err
}

// blameMentioned prefixes err with where the settings that it names were written.
func blameMentioned(assignments []assignment, err error) error {
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return strings.ContainsRune(" =,:;", r) })
	var origins []string
	for _, a := range assignments {
		if slices.Contains(words, a.name) && !slices.Contains(origins, a.Origin) && !strings.HasPrefix(err.Error(), a.Origin+":") {
			origins = append(origins, a.Origin)
		}
	}
	if len(origins) == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", strings.Join(origins, " and "), err)
}
