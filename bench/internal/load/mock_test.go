package load

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// mock is an in-memory cluster with empty topics.
type mock struct {
	*kfake.Cluster
	target Target
}

func newMock(t *testing.T, partitions int32, options ...kfake.Opt) mock {
	t.Helper()
	options = append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(partitions, "a", "b")}, options...)
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return mock{cluster, Target{Bootstrap: cluster.ListenAddrs(), Topics: []string{"a"}}}
}

func (m mock) run(t *testing.T, spec Spec, hooks Hooks) *Measurement {
	t.Helper()
	result, err := Run(context.Background(), spec, m.target, hooks)
	if err != nil {
		t.Fatal(err)
	}
	if c := result.Counts; c.Sent != c.Acked+c.Failed+c.Unknown || c.Unknown < 0 {
		t.Errorf("the counts do not add up: %+v", c)
	}
	return result
}

func (m mock) mustRun(t *testing.T, spec Spec, hooks Hooks) *Measurement {
	t.Helper()
	result := m.run(t, spec, hooks)
	if result.Invalid != "" {
		t.Fatalf("invalid trial: %s", result.Invalid)
	}
	return result
}

// intercept shows handle every request of a kind. It answers for the cluster by returning true.
func (m mock) intercept(key kmsg.Key, handle func(kmsg.Request) (kmsg.Response, error, bool)) {
	m.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		m.KeepControl()
		return handle(request)
	})
}

// onLoad is intercept for the produce requests that start with a record of the load, which it identifies.
func (m mock) onLoad(handle func(*kmsg.ProduceRequest, identity) (kmsg.Response, error, bool)) {
	m.intercept(kmsg.Produce, func(request kmsg.Request) (kmsg.Response, error, bool) {
		produce := request.(*kmsg.ProduceRequest)
		for r, err := range record.Batch(produce.Topics[0].Partitions[0].Records).Records(1 << 20) {
			if err == nil && r.Value != nil && identityOf(r.Value).producer != markerProducer {
				return handle(produce, identityOf(r.Value))
			}
		}
		return nil, nil, false
	})
}

// answer replies to a produce request without storing anything.
func answer(request *kmsg.ProduceRequest, code int16) (kmsg.Response, error, bool) {
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	for _, topic := range request.Topics {
		answered := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, p := range topic.Partitions {
			outcome := kmsg.NewProduceResponseTopicPartition()
			outcome.Partition, outcome.ErrorCode = p.Partition, code
			answered.Partitions = append(answered.Partitions, outcome)
		}
		response.Topics = append(response.Topics, answered)
	}
	return response, nil, true
}

func recordsIn(request *kmsg.ProduceRequest) (records int64) {
	for _, p := range request.Topics[0].Partitions {
		records += int64(record.Batch(p.Records).Count())
	}
	return records
}

// pacedSpec has exactly pacedRecords due within its window.
func pacedSpec(client Client) Spec {
	spec := DefaultSpec()
	spec.Client, spec.Rate, spec.RecordSize = client, 1000, 100
	spec.Warmup, spec.Duration = 50*time.Millisecond, 200*time.Millisecond
	return spec
}

const pacedRecords = 200

func forBothClients(t *testing.T, test func(t *testing.T, spec Spec)) {
	t.Parallel()
	for _, client := range []Client{Stock, Raw} {
		t.Run(string(client), func(t *testing.T) {
			t.Parallel()
			test(t, pacedSpec(client))
		})
	}
}

func nothingToHeal(context.Context) error { return nil }
