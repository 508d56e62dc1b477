package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/engine/record"
)

type topic struct {
	name       string
	partitions []*partition
	producers  []*producer
}

type partition struct {
	topic   string
	index   int32
	ordinal int          // among all the partitions of the trial
	leader  atomic.Int32 // as last heard
	markers atomic.Int64 // how many have been sent to it
}

func (p *partition) String() string { return fmt.Sprintf("%s-%d", p.topic, p.index) }

// askTimeout bounds one question to the cluster, so that a paused broker is soon passed over.
const askTimeout = 2 * time.Second

// cluster knows where the partitions are, and asks about them over connections that carry no load.
type cluster struct {
	client *kgo.Client
	names  []string
	topics map[string]*topic

	refreshing sync.Mutex
	refreshed  time.Time

	mu      sync.Mutex
	brokers map[int32]string
	racks   map[int32]string // of those that have one
}

// metadata asks afresh, and notes the brokers' addresses.
func (c *cluster) metadata(ctx context.Context) ([]kmsg.MetadataResponseTopic, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range c.names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range response.Brokers {
		c.brokers[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		if b.Rack != nil {
			c.racks[b.NodeID] = *b.Rack
		}
	}
	return response.Topics, nil
}

// discover learns the topics' partitions, and fails unless each has a leader.
func (c *cluster) discover(ctx context.Context) (topics []*topic, all []*partition, err error) {
	described, err := c.metadata(ctx)
	if err != nil {
		return nil, nil, err
	}
	counts := map[string]int{}
	for _, d := range described {
		if d.Topic != nil && d.ErrorCode == 0 {
			counts[*d.Topic] = len(d.Partitions)
		} else if d.Topic != nil {
			return nil, nil, fmt.Errorf("topic %s: %w", *d.Topic, kerr.ErrorForCode(d.ErrorCode))
		}
	}
	for _, name := range c.names {
		if counts[name] == 0 {
			return nil, nil, fmt.Errorf("topic %s: %w", name, kerr.UnknownTopicOrPartition)
		}
		found := &topic{name: name}
		for index := range int32(counts[name]) {
			p := &partition{topic: name, index: index, ordinal: len(all)}
			found.partitions, all = append(found.partitions, p), append(all, p)
		}
		topics, c.topics[name] = append(topics, found), found
	}
	c.noteLeaders(described)
	_, err = c.offsets(ctx, all, highWatermark) // a broker may hear late that it leads
	return topics, all, err
}

func (c *cluster) partition(name string, index int32) *partition {
	if t := c.topics[name]; t != nil && index >= 0 && int(index) < len(t.partitions) {
		return t.partitions[index]
	}
	return nil
}

func (c *cluster) noteLeaders(described []kmsg.MetadataResponseTopic) {
	for _, d := range described {
		for _, state := range d.Partitions {
			if d.Topic == nil {
				break
			}
			if p := c.partition(*d.Topic, state.Partition); p != nil {
				p.leader.Store(state.Leader)
			}
		}
	}
}

// refresh learns the leaders again, as often as the stock client would. After
// a failure the old ones stand, and whoever finds them wrong asks again.
func (c *cluster) refresh(ctx context.Context) {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	if time.Since(c.refreshed) < metadataAge {
		return
	}
	if described, err := c.metadata(ctx); err == nil {
		c.noteLeaders(described)
	}
	c.refreshed = time.Now()
}

func (c *cluster) dialLeader(ctx context.Context, p *partition) (*conn, error) {
	return c.dialBroker(ctx, p.leader.Load())
}

func (c *cluster) dialBroker(ctx context.Context, id int32) (*conn, error) {
	c.mu.Lock()
	address, ok := c.brokers[id]
	c.mu.Unlock()
	if !ok {
		return nil, kerr.LeaderNotAvailable
	}
	return c.dial(ctx, address)
}

// isLocal reports whether the brokers share this machine.
func (c *cluster) isLocal() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, address := range c.brokers {
		if host, _, _ := net.SplitHostPort(address); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return false
		}
	}
	return true
}

// boundary is a place in a log, in the terms of a ListOffsets request.
type boundary struct {
	timestamp int64
	replica   int32
}

var (
	logStart      = boundary{timestamp: -2, replica: -1}
	highWatermark = boundary{timestamp: -1, replica: -1}
	logEnd        = boundary{timestamp: -1, replica: -2} // the debugging replica id sees uncommitted records
)

// offsets asks each partition's leader, once, where a boundary is.
func (c *cluster) offsets(ctx context.Context, partitions []*partition, at boundary) ([]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	byLeader := map[int32][]*partition{}
	for _, p := range partitions {
		leader := p.leader.Load()
		if leader < 0 {
			return nil, fmt.Errorf("%s: %w", p, kerr.LeaderNotAvailable)
		}
		byLeader[leader] = append(byLeader[leader], p)
	}
	var found sync.Map
	if err := await.Each(slices.Collect(maps.Keys(byLeader)), func(leader int32) error {
		return c.listOffsets(ctx, leader, byLeader[leader], at, &found)
	}); err != nil {
		return nil, err
	}
	offsets := make([]int64, len(partitions))
	for i, p := range partitions {
		offset, ok := found.Load(p)
		if !ok {
			return nil, errMalformed
		}
		offsets[i] = offset.(int64)
	}
	return offsets, nil
}

func (c *cluster) listOffsets(ctx context.Context, leader int32, partitions []*partition, at boundary, found *sync.Map) error {
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID = at.replica
	for _, p := range partitions {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.topic})
		}
		wanted := kmsg.NewListOffsetsRequestTopicPartition()
		wanted.Partition, wanted.Timestamp = p.index, at.timestamp
		last := &request.Topics[len(request.Topics)-1]
		last.Partitions = append(last.Partitions, wanted)
	}
	response, err := request.RequestWith(ctx, c.client.Broker(int(leader)))
	if err != nil {
		return fmt.Errorf("asking broker %d for offsets: %w", leader, err)
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("offsets of %s-%d: %w", t.Topic, p.Partition, err)
			}
			found.Store(c.partition(t.Topic, p.Partition), p.Offset)
		}
	}
	return nil
}

func (c *cluster) newProducerID(ctx context.Context) (record.Producer, error) {
	response, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, c.client)
	if err != nil {
		return record.Producer{}, err
	}
	return record.Producer{ID: response.ProducerID, Epoch: response.ProducerEpoch}, kerr.ErrorForCode(response.ErrorCode)
}

// readyMarker is the first record of every partition. Its acknowledgement shows
// that the followers are fetching, and its arrival that a consumer is.
func readyMarker() kgo.Record { return kgo.Record{Key: []byte("ready"), Value: markerValue()} }

// sendMarkers writes one marker to each partition. It returns when ctx ends, even with requests in flight.
func sendMarkers(ctx context.Context, client *kgo.Client, partitions []*partition, marker kgo.Record) error {
	outcomes := make(chan error, len(partitions))
	for _, p := range partitions {
		r := marker
		r.Topic, r.Partition = p.topic, p.index
		p.markers.Add(1)
		client.Produce(context.Background(), &r, func(_ *kgo.Record, err error) { outcomes <- err })
	}
	for range partitions {
		select {
		case err := <-outcomes:
			if err != nil {
				return fmt.Errorf("a record was refused: %w", err)
			}
		case <-ctx.Done():
			return errors.New("a record was not acknowledged in time")
		}
	}
	return nil
}
