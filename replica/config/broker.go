package config

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"
)

// Broker holds the settings of one node, whatever its roles.
type Broker struct {
	NodeID                 int32
	IsBroker, IsController bool
	Rack                   string
	DataDir                string
	Voters                 []Voter

	// Addresses are host:port. Port 0 stands for a port not yet chosen, and a
	// node that is only a controller has no client addresses.
	ClientListen, ClientAdvertised string
	PeerListen, PeerAdvertised     string
	MetricsListen                  string // empty is off

	Sendfile, Pipelining, FenceOnDisconnect bool
	MaxRequestBytes, FetchMaxBytes          int
	MaxConnections, MaxPartitions           int
	QueuedMaxRequestBytes                   int64         // at least MaxRequestBytes
	ConnectionMaxIdle                       time.Duration // math.MaxInt64 is never
	FetchSessionSlots                       int

	NumPartitions                       int32
	DefaultReplicationFactor            int16
	AutoCreateTopics, DeleteTopicEnable bool

	ReplicaLagTimeMax, ReplicaFetchWaitMax             time.Duration
	ReplicaFetchMaxBytes, ReplicaFetchResponseMaxBytes int
	ReplicaPacingMax                                   time.Duration
	HeartbeatInterval, SessionTimeout                  time.Duration
	AutoLeaderRebalance                                bool
	LeaderImbalanceCheckInterval                       time.Duration
	ControlledShutdown                                 bool

	RecoveryThreads                              int
	ProducerIDExpiration, RetentionCheckInterval time.Duration
	SyncJournal                                  bool

	Cleaner Cleaner
	Groups  Groups

	values values
}

// Cleaner holds the settings of compaction that are not a topic's.
type Cleaner struct {
	Enable                        bool
	Threads                       int
	DedupeBufferBytes             int64
	LoadFactor, MaxBytesPerSecond float64 // the limit is math.MaxFloat64 by default
	Backoff                       time.Duration
	EntryBytes                    int // 24 or 16
	TombstoneHoldMax              time.Duration
}

// Groups holds the settings of consumer groups and their offsets topic.
type Groups struct {
	InitialRebalanceDelay                time.Duration
	MinSessionTimeout, MaxSessionTimeout time.Duration
	OffsetsRetention, CommitTimeout      time.Duration
	MaxSize, MaxMetadataBytes            int
	TopicPartitions                      int32
	TopicReplicationFactor               int16
	TopicSegmentBytes                    int64
}

// NewBroker builds a node's settings from entries that a person wrote; later
// entries win. Settings of Kafka's that mean nothing here draw a warning.
func NewBroker(entries []Entry) (b Broker, warnings []string, err error) {
	static, warnings, err := staticLayer(entries)
	if err != nil {
		return Broker{}, nil, err
	}
	v := values{static: static}
	b = plainFields(v)
	if err := cmp.Or(v.check(), b.setIdentity(), b.setAddresses(), b.setMetricsListener()); err != nil {
		return Broker{}, nil, err
	}
	return b, append(warnings, b.doubts()...), nil
}

// staticLayer reports every bad entry, so that one attempt is enough to mend
// a file.
func staticLayer(entries []Entry) (l layer, warnings []string, err error) {
	const maxErrors = 10
	l = make(layer, len(entries))
	var errs []error
	for _, e := range entries {
		var err error
		if s, ok := brokerSettings[e.Name]; ok {
			var v value
			v, err = s.domain.parseTyped(e.Value)
			l[e.Name] = assignment{v, e, SourceStaticBroker}
		} else if !IsKafkaOnlyBroker(e.Name) {
			err = unknownBrokerSetting(e.Name)
		} else if err = checkIgnorable(e); err == nil {
			warnings = append(warnings, e.blamef("this Kafka setting has no effect in highwater").Error())
		}
		if err != nil {
			if errs = append(errs, e.blame(err)); len(errs) == maxErrors {
				break
			}
		}
	}
	return l, warnings, errors.Join(errs...)
}

// plainFields fills in the fields that need no further checks.
func plainFields(v values) Broker {
	b := Broker{
		NodeID:                       int32(v.int("node.id")),
		Rack:                         v.get("broker.rack").text,
		Sendfile:                     v.bool("socket.sendfile"),
		Pipelining:                   v.bool("request.pipelining"),
		FenceOnDisconnect:            v.bool("broker.fence.on.disconnect"),
		MaxRequestBytes:              v.int("socket.request.max.bytes"),
		FetchMaxBytes:                v.int("fetch.max.bytes"),
		MaxConnections:               v.int("max.connections"),
		MaxPartitions:                v.int("max.partitions"),
		QueuedMaxRequestBytes:        v.get("queued.max.request.bytes").integer,
		ConnectionMaxIdle:            v.duration("connections.max.idle.ms"),
		FetchSessionSlots:            v.int("max.incremental.fetch.session.cache.slots"),
		NumPartitions:                int32(v.int("num.partitions")),
		DefaultReplicationFactor:     int16(v.int("default.replication.factor")),
		AutoCreateTopics:             v.bool("auto.create.topics.enable"),
		DeleteTopicEnable:            v.bool("delete.topic.enable"),
		ReplicaLagTimeMax:            v.duration("replica.lag.time.max.ms"),
		ReplicaFetchWaitMax:          v.duration("replica.fetch.wait.max.ms"),
		ReplicaPacingMax:             v.duration("replica.pacing.max.ms"),
		ReplicaFetchMaxBytes:         v.int("replica.fetch.max.bytes"),
		ReplicaFetchResponseMaxBytes: v.int("replica.fetch.response.max.bytes"),
		HeartbeatInterval:            v.duration("broker.heartbeat.interval.ms"),
		SessionTimeout:               v.duration("broker.session.timeout.ms"),
		AutoLeaderRebalance:          v.bool("auto.leader.rebalance.enable"),
		LeaderImbalanceCheckInterval: v.duration("leader.imbalance.check.interval.seconds"),
		ControlledShutdown:           v.bool("controlled.shutdown.enable"),
		RecoveryThreads:              v.int("num.recovery.threads.per.data.dir"),
		ProducerIDExpiration:         v.duration("producer.id.expiration.ms"),
		RetentionCheckInterval:       v.duration("log.retention.check.interval.ms"),
		SyncJournal:                  v.bool("log.sync.journal"),
		Cleaner:                      v.cleaner(),
		Groups:                       v.groups(),
		values:                       v,
	}
	if b.QueuedMaxRequestBytes <= 0 {
		b.QueuedMaxRequestBytes = defaults["queued.max.request.bytes"].integer
	}
	b.QueuedMaxRequestBytes = max(b.QueuedMaxRequestBytes, int64(b.MaxRequestBytes))
	if b.ConnectionMaxIdle < 0 {
		b.ConnectionMaxIdle = math.MaxInt64
	}
	return b
}

func (v values) cleaner() Cleaner {
	c := Cleaner{
		Enable:            v.bool("log.cleaner.enable"),
		Threads:           v.int("log.cleaner.threads"),
		DedupeBufferBytes: v.get("log.cleaner.dedupe.buffer.size").integer,
		LoadFactor:        v.get("log.cleaner.io.buffer.load.factor").real,
		MaxBytesPerSecond: v.get("log.cleaner.io.max.bytes.per.second").real,
		Backoff:           v.duration("log.cleaner.backoff.ms"),
		EntryBytes:        24,
		TombstoneHoldMax:  v.duration("log.cleaner.tombstone.hold.max.ms"),
	}
	if v.get("log.cleaner.dedupe.entry.bytes").text == "16" {
		c.EntryBytes = 16
	}
	return c
}

func (v values) groups() Groups {
	return Groups{
		InitialRebalanceDelay:  v.duration("group.initial.rebalance.delay.ms"),
		MinSessionTimeout:      v.duration("group.min.session.timeout.ms"),
		MaxSessionTimeout:      v.duration("group.max.session.timeout.ms"),
		OffsetsRetention:       v.duration("offsets.retention.minutes"),
		CommitTimeout:          v.duration("offsets.commit.timeout.ms"),
		MaxSize:                v.int("group.max.size"),
		MaxMetadataBytes:       v.int("offset.metadata.max.bytes"),
		TopicPartitions:        int32(v.int("offsets.topic.num.partitions")),
		TopicReplicationFactor: int16(v.int("offsets.topic.replication.factor")),
		TopicSegmentBytes:      v.get("offsets.topic.segment.bytes").integer,
	}
}

// check applies the rules that a range cannot express.
func (v values) check() error {
	if a := v.get("log.retention.ms"); a.integer == 0 {
		return a.entry.blamef("0 would delete every topic's records at once; use -1 for no limit")
	}
	if a := v.get("log.cleaner.io.buffer.load.factor"); a.real == 0 {
		return a.entry.blamef("must be above 0")
	}
	return cmp.Or(
		checkOrder(v.get("replica.fetch.wait.max.ms"), v.get("replica.lag.time.max.ms")),
		checkOrder(v.get("group.min.session.timeout.ms"), v.get("group.max.session.timeout.ms")),
		topicValues{broker: v}.check(),
	)
}

func (b *Broker) setIdentity() error {
	v := b.values
	if old, ok := v.static["broker.id"]; ok && old.integer != int64(b.NodeID) {
		return old.entry.blamef("differs from node.id, which is %d", b.NodeID)
	}
	roles := v.list("process.roles")
	if len(roles) == 0 {
		return v.get("process.roles").entry.blamef("needs broker, controller or both")
	}
	b.IsBroker, b.IsController = slices.Contains(roles, "broker"), slices.Contains(roles, "controller")
	dirs := v.list("log.dirs")
	if len(dirs) != 1 {
		return v.get("log.dirs").entry.blamef("names %d folders, but a node keeps its data in exactly one", len(dirs))
	}
	b.DataDir = dirs[0]
	return nil
}

// doubts lists what is allowed but unlikely to be meant.
func (b Broker) doubts() []string {
	var doubts []string
	if b.IsBroker && b.IsController && b.HeartbeatInterval >= b.SessionTimeout {
		doubts = append(doubts, "broker.heartbeat.interval.ms is not below broker.session.timeout.ms, so healthy brokers may be fenced")
	}
	if b.IsBroker && isLoopback(b.ClientListen) && !isLoopback(b.ClientAdvertised) {
		doubts = append(doubts, "clients are sent to "+b.ClientAdvertised+", but the listener is on "+b.ClientListen+
			"; to accept other machines, give it a host such as 0.0.0.0 in listeners")
	}
	return doubts
}
