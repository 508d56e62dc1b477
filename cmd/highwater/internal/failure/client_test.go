package failure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

// client retries sooner than franz-go's defaults, which would hide the brokers'
// own delays. The caller closes it.
func (s site) client(opts ...kgo.Opt) *kgo.Client {
	s.t.Helper()
	var seeds []string
	for _, id := range s.brokersBut() {
		seeds = append(seeds, s.node(id).ClientAddress)
	}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.DialTimeout(time.Second),
		kgo.RequestTimeoutOverhead(2 * time.Second),
		kgo.ProduceRequestTimeout(time.Second),
		kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.UnknownTopicRetries(-1),
		kgo.AlwaysRetryEOF(), // or a kill during a first request passes for missing SASL
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.StopProducerOnDataLossDetected(),
	}, opts...)...)
	testkit.Must(s.t, err)
	return client
}

// admin returns a new client, which lasts as long as the test.
func (s site) admin() *kadm.Client {
	admin := kadm.NewClient(s.client(kgo.RequestTimeoutOverhead(patience)))
	admin.SetTimeoutMillis(int32(patience.Milliseconds()))
	s.t.Cleanup(admin.Close)
	return admin
}

// createTopic returns once every broker holds a replica of every partition.
func (s site) createTopic(name string, partitions int32, settings ...string) {
	s.t.Helper()
	configs := make(map[string]*string)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	_, err := s.admin().CreateTopic(testkit.Bounded(s.t, patience), partitions, int16(len(s.brokersBut())), configs, name)
	testkit.Must(s.t, err)
	s.awaitInSync(name)
}

type partition = kmsg.MetadataResponseTopicPartition

// describe returns a topic's partitions as one broker knows them.
func (s site) describe(broker int32, topic string) ([]partition, error) {
	client := s.client(kgo.SeedBrokers(s.node(broker).ClientAddress))
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	reply, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return nil, err
	}
	if len(reply.Topics[0].Partitions) == 0 {
		return nil, fmt.Errorf("broker %d does not know topic %s", broker, topic)
	}
	return reply.Topics[0].Partitions, nil
}

// awaitPartitions waits until each of the brokers has seen all of a topic's
// partitions in the wanted state.
func (s site) awaitPartitions(brokers []int32, topic string, wanted func(partition) bool) (partitions []partition) {
	s.t.Helper()
	for _, broker := range brokers {
		await(s.t, func() (err error) {
			partitions, err = s.describe(broker, topic)
			for _, p := range partitions {
				if !wanted(p) {
					return fmt.Errorf("broker %d sees %s-%d led by %d, with %v of %v in sync", broker, topic, p.Partition, p.Leader, p.ISR, p.Replicas)
				}
			}
			return err
		})
	}
	return partitions
}

func (s site) awaitInSync(topic string) []partition {
	s.t.Helper()
	return s.awaitPartitions(s.brokersBut(), topic, func(p partition) bool { return p.Leader >= 0 && len(p.ISR) == len(p.Replicas) })
}

// awaitReplaced waits until the others carry a topic without the given node.
func (s site) awaitReplaced(topic string, id int32) {
	s.t.Helper()
	s.awaitPartitions(s.brokersBut(id), topic, func(p partition) bool { return p.Leader >= 0 && !slices.Contains(p.ISR, id) })
}

func (s site) leader(topic string) int32 {
	s.t.Helper()
	return s.awaitInSync(topic)[0].Leader
}

// electPreferred gives each partition back to its first replica.
func (s site) electPreferred(topic string) {
	s.t.Helper()
	wanted := kadm.TopicsSet{}
	for _, p := range s.awaitInSync(topic) {
		wanted.Add(topic, p.Partition)
	}
	_, err := s.admin().ElectLeaders(testkit.Bounded(s.t, patience), kadm.ElectPreferredReplica, wanted)
	testkit.Must(s.t, err)
	s.awaitPartitions(s.brokersBut(), topic, ledByPreferred)
}

func ledByPreferred(p partition) bool { return p.Leader == p.Replicas[0] }

// awaitEnds returns a topic's end offsets, once every leader gives them.
func (s site) awaitEnds(topic string, opts ...kgo.Opt) (ends kadm.ListedOffsets) {
	s.t.Helper()
	client := s.client(opts...)
	defer client.Close()
	await(s.t, func() (err error) {
		ends, err = kadm.NewClient(client).ListEndOffsets(testkit.Bounded(s.t, patience), topic)
		return errors.Join(err, ends.Error())
	})
	return ends
}

// readAll returns a partition's committed records.
func (s site) readAll(topic string, index int32) (records []*kgo.Record) {
	s.t.Helper()
	client := s.client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {index: kgo.NewOffset().AtStart()}}))
	defer client.Close()
	ctx := testkit.Bounded(s.t, patience)
	for end := s.awaitEnds(topic)[topic][index].Offset; int64(len(records)) < end; {
		fetches := client.PollFetches(ctx)
		testkit.Must(s.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// write appends a value to partition 0 of each topic.
func (s site) write(value string, topics ...string) {
	s.t.Helper()
	client := s.client()
	defer client.Close()
	for _, topic := range topics {
		testkit.Must(s.t, client.ProduceSync(testkit.Bounded(s.t, patience), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	}
}
