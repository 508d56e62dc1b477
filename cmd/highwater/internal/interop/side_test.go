//go:build interop

package interop

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A side is one broker under a sequence, and what the sequence knows of it.
type side struct {
	t       testing.TB
	name    string
	address string
	conn    *conn
	// lags is set for Kafka, which answers a change before its broker has applied it.
	lags bool

	steps    []step
	random   *rand.Rand
	versions map[kmsg.Key][]int16
	prefix   string // Of this sequence's topics and groups.
	began    int64  // Records are dated from here.

	ends      map[topicPartition]int64
	trimmed   map[string]bool // Topics that may have had records deleted.
	sequences map[producerPartition]int32
	session   fetchSession
	groups    map[string]*group
	aliases   map[string]string
	barriers  int

	sent              map[apiVersion]int
	requests, replies []string // Of the current step.
}

var sequencesBegun atomic.Int32

func newSides(t testing.TB, kafka, ours *sharedCluster, seed uint64) (*side, *side) {
	prefix := fmt.Sprintf("s%d-", sequencesBegun.Add(1))
	began, versions := time.Now().UnixMilli(), advertisedVersions(t)
	newSide := func(c *sharedCluster) *side {
		s := &side{
			t: t, name: c.name, address: c.address(t), conn: dial(t, c.address(t)), lags: c == oracle,
			steps: steps, random: rand.New(rand.NewPCG(seed, 0)), versions: versions, prefix: prefix, began: began,
			ends: map[topicPartition]int64{}, trimmed: map[string]bool{}, sequences: map[producerPartition]int32{},
			groups: map[string]*group{}, aliases: map[string]string{}, sent: map[apiVersion]int{},
		}
		s.prepare()
		return s
	}
	return newSide(kafka), newSide(ours)
}

// prepare makes the first topics, and waits until the broker has producer ids and a group coordinator.
func (s *side) prepare() {
	create := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: timeoutMillis}
	for _, name := range []string{"a", "b", "barrier"} {
		create.Topics = append(create.Topics, kmsg.CreateTopicsRequestTopic{Topic: s.prefix + name, NumPartitions: 2, ReplicationFactor: 1})
	}
	call[*kmsg.CreateTopicsResponse](s.conn, create)
	s.settle()
	await(s.t, "there are producer ids", func() bool {
		return call[*kmsg.InitProducerIDResponse](s.conn, &kmsg.InitProducerIDRequest{}).ErrorCode == 0
	})
	await(s.t, s.name+" has a group coordinator", func() bool {
		found := call[*kmsg.FindCoordinatorResponse](s.conn, &kmsg.FindCoordinatorRequest{CoordinatorKey: s.prefix})
		fetched := call[*kmsg.OffsetFetchResponse](s.conn, &kmsg.OffsetFetchRequest{Version: 2, Group: s.prefix})
		return found.ErrorCode == 0 && fetched.ErrorCode == 0
	})
	s.foundGroups()
}

// settle waits until Kafka's broker has applied all changes so far. It applies
// them in order, and shows each set of them in DescribeConfigs before acting on
// it, so it is done with the first barrier once it shows the second.
func (s *side) settle() {
	for i := 0; s.lags && i < 2; i++ {
		s.barriers++
		const setting = "segment.jitter.ms"
		topic, value := s.prefix+"barrier", strconv.Itoa(s.barriers)
		call[*kmsg.AlterConfigsResponse](s.conn, &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
			Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: setting, Value: &value}},
		}}})
		describe := &kmsg.DescribeConfigsRequest{Version: 1, Resources: []kmsg.DescribeConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{setting},
		}}}
		await(s.t, "Kafka applies a change", func() bool {
			settings := call[*kmsg.DescribeConfigsResponse](s.conn, describe).Resources[0].Configs
			return len(settings) == 1 && *settings[0].Value == value
		})
	}
}

// versioned gives req one of the advertised versions.
func versioned[R kmsg.Request](s *side, req R) R {
	req.SetVersion(pick(s, s.versions[kmsg.Key(req.Key())]...))
	return req
}

// ask sends req and notes the reply for comparison, after learn has taken from it
// what later steps need, and removed what depends on the broker's own choices.
func ask[R kmsg.Response](s *side, req kmsg.Request, learn func(R)) {
	s.send(s.conn, req)
	hear(s, s.conn, req, learn)
}

// tell is ask for a reply that is compared as it is.
func (s *side) tell(req kmsg.Request) { ask(s, req, func(kmsg.Response) {}) }

func (s *side) send(c *conn, req kmsg.Request) {
	s.sent[apiVersion{kmsg.Key(req.Key()), req.GetVersion()}]++
	s.requests = append(s.requests, renderRequest(req))
	c.send(req)
}

func hear[R kmsg.Response](s *side, c *conn, req kmsg.Request, learn func(R)) {
	resp, ok := c.receive(req).(R)
	if !ok {
		s.replies = append(s.replies, "hung up")
		s.conn, s.session = dial(s.t, s.address), fetchSession{}
		return
	}
	learn(resp)
	s.replies = append(s.replies, facts(resp, s.aliases)...)
}

func (s *side) owns(name string) bool {
	return strings.HasPrefix(name, s.prefix) && name != s.prefix+"barrier"
}

func (s *side) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func pick[T any](s *side, choices ...T) T { return choices[s.random.IntN(len(choices))] }

// mostly returns the usual value, and now and then one of the odd ones.
func mostly[T any](s *side, usual T, odd ...T) T {
	if s.oneIn(10) {
		return pick(s, odd...)
	}
	return usual
}

// some makes a list, usually of one or two items.
func some[T any](s *side, item func() T) []T {
	items := make([]T, mostly(s, 1+s.random.IntN(2), 0, 3))
	for i := range items {
		items[i] = item()
	}
	return items
}

// distinct drops the items whose key an earlier one has.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		defer func() { seen[key(item)] = true }()
		return seen[key(item)]
	})
}

const timeoutMillis = 60_000

type topicPartition struct {
	topic string
	index int32
}

var overlongName = strings.Repeat("x", 250)

func (s *side) topic() string {
	return mostly(s, s.prefix+pick(s, "a", "a", "a", "b", "b", "c.d"), s.prefix+"c_d", s.prefix+"no spaces", "", "..", overlongName)
}

func (s *side) partition() int32 { return mostly(s, pick[int32](s, 0, 0, 1), -1, 2, 1000) }

func (s *side) partitions() []int32 {
	return distinct(some(s, s.partition), func(index int32) int32 { return index })
}

func (s *side) topics() []string {
	return distinct(some(s, s.topic), func(name string) string { return name })
}

// offset is usually within the log.
func (s *side) offset(topic string, index int32) int64 {
	end := s.ends[topicPartition{topic, index}]
	return mostly(s, s.random.Int64N(end+1), -1, -2, end, end+1, 1<<40)
}

func (s *side) leaderEpoch() int32 { return mostly(s, pick[int32](s, -1, 0), 1, -2) }
