package sim

import (
	"strconv"
	"sync"
	"time"

	"github.com/highwater-log/highwater/replica/config"
)

// A broker's timers, shortened so that a few seconds hold many failures.
const (
	tickPeriod      = 50 * ms
	heartbeatPeriod = 150 * ms
	sessionTimeout  = 600 * ms
	maxLag          = 200 * ms
	fetchWait       = 200 * ms
	requestTimeout  = 300 * ms
	deleteRetention = 50 * ms
)

// settings are what a seed or a scenario chooses before the cluster starts.
type settings struct {
	brokers, partitions, replicas, minISR int

	// majority commits by majority, and minISR is then the size of one.
	majority       bool
	maxLagMessages int // 0 is unlimited.

	flushMessages  int // 0 is never.
	unclean        bool
	segmentBytes   int
	retentionBytes int // 0 is unlimited, as is a retentionAge of 0.
	retentionAge   time.Duration
	compact        bool
	tombstoneHold  time.Duration
	// cleaningPeriods differ by broker, so that logs are compacted unevenly.
	cleaningPeriods map[int32]time.Duration

	fetchBytes        int
	fenceOnDisconnect bool
	// mishaps is the chance that a message is lost, or is held up for long.
	mishaps float64
}

func randomSettings(r random) settings {
	s := settings{
		replicas:          oneOf(r, 1, 2, 2, 3, 3, 3, 3, 3, 3, 4),
		partitions:        oneOf(r, 1, 1, 1, 2),
		flushMessages:     oneOf(r, 0, 0, 0, 1, 1, 4),
		unclean:           r.chance(0.15),
		segmentBytes:      oneOf(r, 400, 1000, 1<<20),
		tombstoneHold:     oneOf(r, 400*ms, time.Hour),
		fetchBytes:        oneOf(r, 1, 250, 1<<20, 1<<20),
		fenceOnDisconnect: r.chance(0.7),
		mishaps:           oneOf(r, 0, 0.003, 0.02),
	}
	s.brokers = max(s.replicas, oneOf(r, 2, 3))
	s.minISR = min(s.replicas, oneOf(r, 1, 2, 2, 2, 3))
	if s.compact = r.chance(0.35); s.compact {
		s.fetchBytes = oneOf(r, 1, s.fetchBytes) // A slow copy leaves time for a failover.
		s.segmentBytes, s.cleaningPeriods = oneOf(r, 400, 700), map[int32]time.Duration{}
		for id := range int32(s.brokers) {
			s.cleaningPeriods[id+1] = oneOf(r, 200*ms, 500*ms, 10*time.Second)
		}
	}
	if r.chance(0.25) {
		s.retentionBytes, s.retentionAge = oneOf(r, 0, 800, 2000), oneOf(r, 500*ms, 2*time.Second)
	}
	return s
}

// withRulesOf gives half of the seeds one of the alternatives to Kafka's rules.
func (s settings) withRulesOf(seed uint64, r random) settings {
	switch seed % 6 {
	case 3:
		s.maxLagMessages = oneOf(r, 1, 4, 20)
	case 4, 5:
		s.majority, s.replicas = true, oneOf(r, 2, 3, 3, 3, 3, 4, 5, 5, 5)
		s.brokers, s.minISR = max(s.brokers, s.replicas), s.replicas/2+1
		s.maxLagMessages = oneOf(r, 0, 0, 0, 4)
	}
	return s
}

// deletes reports whether the topic drops its oldest records.
func (s settings) deletes() bool { return s.retentionBytes > 0 || s.retentionAge > 0 }

var defaultConfig = sync.OnceValue(func() config.Broker {
	cfg, _, err := config.NewBroker(nil)
	if err != nil {
		panic(err)
	}
	return cfg
})

func (s settings) brokerConfig(id int32) config.Broker {
	cfg := defaultConfig()
	cfg.NodeID, cfg.RecoveryThreads = id, 1
	cfg.ReplicaLagTimeMax, cfg.ReplicaFetchWaitMax = maxLag, fetchWait
	cfg.ReplicaFetchMaxBytes, cfg.ReplicaFetchResponseMaxBytes = s.fetchBytes, 2*s.fetchBytes
	cfg.Cleaner.TombstoneHoldMax = s.tombstoneHold
	return cfg
}

func (s settings) topicConfig() []config.Entry {
	policy := "delete"
	if s.compact {
		if policy = "compact"; s.deletes() {
			policy = "compact,delete"
		}
	}
	entries := []config.Entry{
		{Name: "cleanup.policy", Value: policy},
		{Name: "unclean.leader.election.enable", Value: strconv.FormatBool(s.unclean)},
	}
	setUnlessZero := func(name string, value int) {
		if value != 0 {
			entries = append(entries, config.Entry{Name: name, Value: strconv.Itoa(value)})
		}
	}
	if s.majority {
		entries = append(entries, config.Entry{Name: "replication.commit", Value: "majority"})
	} else {
		setUnlessZero("min.insync.replicas", s.minISR)
	}
	setUnlessZero("replica.lag.max.messages", s.maxLagMessages)
	setUnlessZero("flush.messages", s.flushMessages)
	setUnlessZero("internal.segment.bytes", s.segmentBytes)
	setUnlessZero("index.interval.bytes", 200)
	setUnlessZero("retention.bytes", s.retentionBytes)
	setUnlessZero("retention.ms", int(s.retentionAge/ms))
	return entries
}

// assignment puts partition 0 on brokers 1, 2, 3..., and each next one a broker further.
func (s settings) assignment() [][]int32 {
	assignment := make([][]int32, s.partitions)
	for partition := range assignment {
		for replica := range s.replicas {
			assignment[partition] = append(assignment[partition], int32((partition+replica)%s.brokers+1))
		}
	}
	return assignment
}
