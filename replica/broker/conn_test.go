package broker_test

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// conn speaks to one broker, with no retries and no opinions.
type conn struct {
	t              testing.TB
	tcp            net.Conn
	sent, received int32
}

func (c *cluster) dial(id int32) *conn {
	c.t.Helper()
	var tcp net.Conn
	eventually(c.t, "the broker listens", func() bool {
		var err error
		tcp, err = net.Dial("tcp", c.address(id))
		return err == nil
	})
	conn := &conn{t: c.t, tcp: tcp}
	c.t.Cleanup(conn.close)
	return conn
}

func (c *conn) close() { _ = c.tcp.Close() }

func (c *conn) write(stream []byte) {
	c.t.Helper()
	if _, err := c.tcp.Write(stream); err != nil {
		c.t.Fatal(err)
	}
}

// send writes the requests at once, each in the version that it carries.
func (c *conn) send(requests ...kmsg.Request) {
	c.t.Helper()
	var stream []byte
	for _, req := range requests {
		if produce, ok := req.(*kmsg.ProduceRequest); !ok || produce.Acks != 0 {
			c.sent++
		}
		stream = append(stream, encode(req, c.sent)...)
	}
	c.write(stream)
}

func encode(req kmsg.Request, correlationID int32) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, req, correlationID)
}

func (c *conn) readFrame() ([]byte, error) {
	var size uint32
	if err := errors.Join(c.tcp.SetReadDeadline(time.Now().Add(patience)), binary.Read(c.tcp, binary.BigEndian, &size)); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(c.tcp, frame)
	return frame, err
}

// receiveBody returns the next reply, which must be the one due, less its header.
func (c *conn) receiveBody(req kmsg.Request) []byte {
	c.t.Helper()
	frame, err := c.readFrame()
	if err != nil {
		c.t.Fatal(err)
	}
	if c.received++; int32(binary.BigEndian.Uint32(frame)) != c.received {
		c.t.Fatalf("reply %d came in place %d", binary.BigEndian.Uint32(frame), c.received)
	}
	if req.IsFlexible() && req.Key() != kmsg.ApiVersions.Int16() {
		return frame[5:]
	}
	return frame[4:]
}

func (c *conn) receive(req kmsg.Request) kmsg.Response {
	c.t.Helper()
	resp := req.ResponseKind()
	if err := resp.ReadFrom(c.receiveBody(req)); err != nil {
		c.t.Fatal(err)
	}
	return resp
}

func (c *conn) request(req kmsg.Request) kmsg.Response {
	c.t.Helper()
	c.send(req)
	return c.receive(req)
}

func (c *conn) wantClosed() {
	c.t.Helper()
	if frame, err := c.readFrame(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the connection is open: read %x, %v", frame, err)
	}
}

func wantCode(t testing.TB, got int16, want error) {
	t.Helper()
	if err := kerr.ErrorForCode(got); !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func (c *conn) metadata(topics ...string) *kmsg.MetadataResponse {
	c.t.Helper()
	req := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{}}
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return c.request(req).(*kmsg.MetadataResponse)
}

func (c *conn) tryCreate(topic kmsg.CreateTopicsRequestTopic, settings ...string) kmsg.CreateTopicsResponseTopic {
	c.t.Helper()
	for _, e := range entries(settings) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: e.Name, Value: &e.Value})
	}
	req := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: int32(patience.Milliseconds()), Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	return c.request(req).(*kmsg.CreateTopicsResponse).Topics[0]
}

// createTopic makes a topic of one partition, led by the first of the replicas.
func (c *cluster) createTopic(name string, replicas []int32, settings ...string) {
	c.t.Helper()
	admin := c.dial(1)
	defer admin.close()
	wantCode(c.t, admin.tryCreate(kmsg.CreateTopicsRequestTopic{
		Topic: name, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}},
	}, settings...).ErrorCode, nil)
	c.awaitPartition(name, replicas[0], replicas...)
}

// awaitPartition waits until every running broker agrees on partition 0.
func (c *cluster) awaitPartition(topic string, leader int32, isr ...int32) {
	c.t.Helper()
	for id := range c.nodes {
		conn := c.dial(id)
		eventually(c.t, "the partition has the expected leader and ISR", func() bool {
			p := conn.metadata(topic).Topics[0].Partitions
			return len(p) > 0 && p[0].Leader == leader && slices.Equal(slices.Sorted(slices.Values(p[0].ISR)), slices.Sorted(slices.Values(isr)))
		})
		conn.close()
	}
}

func batchOf(values ...string) record.Batch { return build(record.Builder{}, values...) }

func build(b record.Builder, values ...string) record.Batch {
	for _, value := range values {
		b.Add(time.Now().UnixMilli(), nil, []byte(value))
	}
	return b.Build(nil)
}

func produceRequest(topic string, acks int16, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{
		Version: 9, Acks: acks, TimeoutMillis: int32(patience.Milliseconds()),
		Topics: []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}}},
	}
}

func produced(resp kmsg.Response) kmsg.ProduceResponseTopicPartition {
	return resp.(*kmsg.ProduceResponse).Topics[0].Partitions[0]
}

// produce must succeed, and returns the first value's offset.
func (c *conn) produce(topic string, acks int16, values ...string) int64 {
	c.t.Helper()
	answer := produced(c.request(produceRequest(topic, acks, batchOf(values...))))
	wantCode(c.t, answer.ErrorCode, nil)
	return answer.BaseOffset
}

// fetchRequest does not wait, and has no session.
func fetchRequest(topic string, offset int64) *kmsg.FetchRequest {
	req, partition := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = offset, 1<<20
	req.Version, req.MinBytes = 12, 1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return req
}

func fetched(resp kmsg.Response) kmsg.FetchResponseTopicPartition {
	return resp.(*kmsg.FetchResponse).Topics[0].Partitions[0]
}

func valuesIn(t testing.TB, batches []byte) (values []string) {
	t.Helper()
	for len(batches) > 0 {
		batch, rest, err := record.Next(batches)
		if errors.Is(err, record.ErrPartial) {
			break
		}
		if err != nil || batch.Verify() != nil {
			t.Fatalf("a damaged batch: %v", err)
		}
		for r, err := range batch.Records(1 << 30) {
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, string(r.Value))
		}
		batches = rest
	}
	return values
}

func (c *conn) values(topic string, offset int64) []string {
	c.t.Helper()
	return valuesIn(c.t, fetched(c.request(fetchRequest(topic, offset))).RecordBatches)
}

func (c *conn) wantValues(topic string, want ...string) {
	c.t.Helper()
	if got := c.values(topic, 0); !slices.Equal(got, want) {
		c.t.Fatalf("read %q, want %q", got, want)
	}
}

func (c *conn) awaitValues(topic string, want ...string) {
	c.t.Helper()
	eventually(c.t, "the expected values are readable", func() bool { return slices.Equal(c.values(topic, 0), want) })
}

func (c *conn) listOffset(topic string, timestamp int64) kmsg.ListOffsetsResponseTopicPartition {
	c.t.Helper()
	req := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{
		Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: timestamp}},
	}}}
	return c.request(req).(*kmsg.ListOffsetsResponse).Topics[0].Partitions[0]
}

// repeat sends one request over and over, allocating nothing itself.
func (c *conn) repeat(b *testing.B, req kmsg.Request, bytes int) {
	request := encode(req, 1)
	c.write(request)
	first, err := c.readFrame()
	if err != nil {
		b.Fatal(err)
	}
	reply := make([]byte, 4+len(first))
	b.SetBytes(int64(bytes))
	b.ReportAllocs()
	for b.Loop() {
		c.write(request)
		if _, err := io.ReadFull(c.tcp, reply); err != nil {
			b.Fatal(err)
		}
	}
}
