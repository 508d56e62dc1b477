//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

// complaint matches what Kafka's tools print when they fail, often with exit status 0.
// A WARN is not one: on a loaded machine they time out, say so and try again.
const complaint = `ERROR|Error|Exception|WARNING`

// succeed runs a tool that must have nothing to complain of.
func (c command) succeed() outcome {
	c.t.Helper()
	return c.run().neverPrints(complaint)
}

func TestTopicsTool(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	b.tool("topics --create --topic orders --partitions 2 --replication-factor 3 --config retention.ms=7200000").succeed().prints("Created topic orders")
	b.tool("topics --alter --topic orders --partitions 3").succeed()
	b.tool("topics --describe --topic orders").succeed().prints(
		`PartitionCount: 3\s+ReplicationFactor: 3\s+Configs: .*retention.ms=7200000`,
		`Partition: 2\s+Leader: \d\s+Replicas: \d,\d,\d\s+Isr: \d,\d,\d\s`)
	b.tool("topics --list").succeed().prints("^orders$")
	b.tool("topics --delete --topic orders").succeed()
	left, err := b.admin().ListTopics(testkit.Bounded(t, patience))
	testkit.Must(t, err)
	wantEqual(t, "whether the topic is left", left.Has("orders"), false)
}

func TestConfigsTool(t *testing.T) {
	t.Parallel()
	b := ownCluster(t, 3).at(t)
	b.createTopic("tuned", 1)
	b.tool("configs --alter --entity-type topics --entity-name tuned --add-config segment.bytes=1048576").succeed()
	b.tool("configs --alter --entity-type brokers --entity-default --add-config min.insync.replicas=2").succeed()
	b.tool("configs --alter --entity-type brokers --entity-name 2 --add-config log.cleaner.threads=2").succeed()
	b.tool("configs --describe --entity-type topics --entity-name tuned --all").succeed().prints(
		`^  segment.bytes=1048576 .*DYNAMIC_TOPIC_CONFIG`, `^  min.insync.replicas=2 .*DYNAMIC_DEFAULT_BROKER_CONFIG`, `^  cleanup.policy=delete `)
	b.tool("configs --describe --entity-type brokers --entity-name 2").succeed().prints(`^  log.cleaner.threads=2 .*DYNAMIC_BROKER_CONFIG`)
	b.tool("configs --alter --entity-type topics --entity-name tuned --add-config segment.bytes=12").try().prints(
		`InvalidConfigurationException: .*segment.bytes`)
}

func TestConsoleToolsAndConsumerGroupsTool(t *testing.T) {
	t.Parallel()
	b, values := trio.at(t), numbered("v", 20)
	b.createTopic("console", 1)
	b.tool("console-producer --topic console").reading(values).succeed()
	consume := b.tool("console-consumer --topic console --from-beginning --group readers --max-messages 8")
	wantEqual(t, "the first run", consume.succeed().lines(), values[:8])
	b.tool("consumer-groups --list").succeed().prints("^readers$")
	b.tool("consumer-groups --describe --group readers").succeed().prints(`^readers\s+console\s+0\s+8\s+20\s+12\s`)
	b.tool("consumer-groups --reset-offsets --group readers --topic console --shift-by 2 --execute").succeed().prints(`^readers\s+console\s+0\s+10\s`)
	wantEqual(t, "the second run", consume.succeed().lines(), values[10:18])
	b.tool("consumer-groups --delete-offsets --group readers --topic console").succeed().prints(`^console\s+0\s+Successful`)
	committed, err := b.admin().FetchOffsets(testkit.Bounded(t, patience), "readers")
	testkit.Must(t, err)
	wantEqual(t, "topics with offsets", len(committed), 0)
}

func TestConsumerGroupsToolDeletesAGroup(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	b.write(b.createTopic("briefly", 1), 1, numbered("v", 1))
	b.kcat("-G brief -e -X auto.offset.reset=earliest briefly").run()
	b.tool("consumer-groups --delete --group brief").succeed().prints(`\('brief'\) was successful`)
	left, err := b.admin().ListGroups(testkit.Bounded(t, patience))
	testkit.Must(t, err)
	wantEqual(t, "the deleted group", left["brief"].Group, "")
}

func TestPerformanceTools(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	b.createTopic("perf", 3)
	b.tool("producer-perf-test --topic perf --num-records 30000 --record-size 200 --throughput -1").succeed().prints(`^30000 records sent`)
	b.tool("consumer-perf-test --topic perf --num-records 30000 --timeout", fmt.Sprint(patience.Milliseconds())).succeed().prints(`, 5\.7220, [\d.]+, 30000, `)
	b.tool("e2e-latency --topic latency --num-records 200 --producer-acks all --record-size 100").succeed().prints(
		`^Avg latency: [\d.]+ ms`, `^Percentiles: 50th = \d+`)
}

func TestOffsetTools(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	b.writeDated(b.createTopic("trimmed", 1, "retention.ms=-1"), 1000, 2000, 5000, 3000, 4000)
	plan := filepath.Join(t.TempDir(), "delete.json")
	testkit.Must(t, os.WriteFile(plan, []byte(`{"version":1,"partitions":[{"topic":"trimmed","partition":0,"offset":1}]}`), 0o600))
	b.tool("delete-records --offset-json-file", plan).succeed().prints(`partition: trimmed-0\s+low_watermark: 1$`)
	for time, offset := range map[string]int{"latest": 5, "earliest": 1, "max-timestamp": 2, "2001": 2} {
		b.tool("get-offsets --topic trimmed --time", time).succeed().prints(fmt.Sprintf("^trimmed:0:%d$", offset))
	}
}

func TestLeaderElectionTool(t *testing.T) {
	t.Parallel()
	own := ownCluster(t, 3)
	nodes, b := own.get(t), own.at(t)
	preferred := b.partition(b.createTopic("elected", 1)).Leader
	testkit.Must(t, nodes.StopNode(testkit.Bounded(t, patience), preferred))
	testkit.Must(t, nodes.RestartNode(preferred))
	testkit.Must(t, nodes.AwaitReady(testkit.Bounded(t, patience)))
	await(t, "the old leader is a follower in sync", func() bool {
		p := b.partition("elected")
		return p.Leader != preferred && len(p.ISR) == 3
	})
	b.tool("leader-election --election-type preferred --all-topic-partitions").succeed().prints(`Successfully completed .* elected-0`)
	await(t, "the preferred replica leads", func() bool { return b.partition("elected").Leader == preferred })
}
