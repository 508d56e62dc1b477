package broker_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestSettingsThatConflictOnOneBrokerDoNotStopIt(t *testing.T) {
	t.Parallel()
	const brokers, set = kmsg.ConfigResourceTypeBroker, kmsg.IncrementalAlterConfigOpSet
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	conn := c.dial(1)
	wantCode(t, conn.alter(brokers, "1", set, "log.cleaner.min.compaction.lag.ms=60000"), nil)
	wantCode(t, conn.alter(brokers, "", set, "log.cleaner.max.compaction.lag.ms=1000"), nil)
	c.halt(1)
	c.start(1)
	c.dial(1).wantTopicSetting("t", "max.compaction.lag.ms", "1000", kmsg.ConfigSourceDynamicDefaultBrokerConfig)
}
