package suite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/fault"
	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/replica/config"
)

const faultsName = "faults"

var faultsSetting = setting{
	name: faultsName, want: "none, or faults joined by ;",
	help: "What is done to the cluster within the window, such as 2s: kill leader. See [faults.md](faults.md).",
	get:  func(c *Config) string { return c.Faults.String() },
	set: func(c *Config, text string) (err error) {
		c.Faults, err = fault.Parse(text)
		return err
	},
}

// AddFaults adds the arguments of --fault, which together are one schedule.
func (l *Layer) AddFaults(faults []string) {
	if len(faults) > 0 {
		l.Settings = append(l.Settings, config.Entry{Name: faultsName, Value: strings.Join(faults, "; "), Origin: "--fault"})
	}
}

func isFaults(name string) bool {
	k, err := resolve(name)
	return err == nil && k.name == faultsName
}

func (c *Config) checkFaults() error {
	switch {
	case len(c.Faults) == 0:
		return nil
	case c.Target.IsRunning():
		return fmt.Errorf("faults strike only processes that the run starts, and %s is already running", c.Target)
	case c.spec.Workload != load.Stream:
		return fmt.Errorf("faults need workload=stream, not %s", c.spec.Workload)
	}
	stage := fault.Stage{Nodes: c.Brokers + c.Controllers, Replicas: c.ReplicationFactor, Window: c.spec.Duration, Kafka: c.Target == Kafka}
	if err := c.Faults.Check(stage); err != nil {
		return fmt.Errorf("faults: %w", err)
	}
	if c.Faults.CutsPower() && c.brokerValue(cluster.SyncJournalSetting) != "true" {
		return fmt.Errorf("faults with a power-loss need %s=true", cluster.SyncJournalSetting)
	}
	return nil
}

// Promise is what the settings guarantee. Of a running cluster only the topic's settings are known.
func (c *Config) Promise() fault.Promise {
	minInSync, _ := strconv.Atoi(c.topicValue("min.insync.replicas"))
	return fault.Promise{
		Acks: int16(c.spec.Acks), Idempotent: c.spec.Idempotent, Retries: c.spec.Client == load.Stock,
		Replicas: c.ReplicationFactor, MinInSync: minInSync,
		Majority:         c.topicValue("replication.commit") == "majority",
		Unclean:          c.topicValue("unclean.leader.election.enable") == "true",
		SyncsEveryRecord: c.topicValue("flush.messages") == "1",
		Discards:         c.mayDiscard(),
	}
}

// mayDiscard reports whether retention or compaction could act within a trial. A running cluster has defaults of its own.
func (c *Config) mayDiscard() bool {
	limits := []string{
		c.topicValue("retention.ms"), c.topicValue("retention.bytes"),
		c.brokerValue("log.retention.minutes"), c.brokerValue("log.retention.hours"),
	}
	return c.Target.IsRunning() || strings.Contains(c.topicValue("cleanup.policy"), "compact") ||
		slices.ContainsFunc(limits, func(limit string) bool { return limit != "" && !strings.HasPrefix(limit, "-") })
}

// topicValue is what was given for the topics, or else for the brokers; empty if nothing was.
func (c *Config) topicValue(name string) string {
	if value, ok := c.Topic[name]; ok {
		return value
	}
	if s, ok := config.LookupTopic(name); ok {
		name = s.Name
	}
	return c.brokerValue(name)
}

func (c *Config) brokerValue(name string) string {
	if i := slices.IndexFunc(c.Broker, func(e config.Entry) bool { return e.Name == name }); i >= 0 {
		return c.Broker[i].Value
	}
	return ""
}
