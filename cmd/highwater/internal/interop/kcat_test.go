//go:build interop

package interop

import (
	"fmt"
	"testing"
)

func TestKcatListsTheCluster(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	listing := b.kcat("-L -t", b.createTopic("kcat-list", 2)).run().prints(
		`^ 3 brokers:`, `topic "kcat-list" with 2 partitions`, `partition 1, leader \d, replicas: \d,\d,\d, isrs: \d,\d,\d$`)
	for _, node := range trio.get(t).Nodes() {
		listing.prints(fmt.Sprintf("broker %d at %s", node.ID, node.ClientAddress))
	}
}

func TestKcatWritesAndReadsEveryCodec(t *testing.T) {
	t.Parallel()
	for _, codec := range codecs {
		t.Run(codec.String(), func(t *testing.T) {
			b, topic, values := trio.at(t), "kcat-"+codec.String(), numbered("v", 500)
			b.kcat("-P -t", topic, "-z", codec.String()).reading(values).run() // The first write creates the topic.
			wantEqual(t, "values", b.kcat("-C -e -t", topic).run().lines(), values)
			wantCodec(t, b.read(topic, len(values)), codec)
		})
	}
}

func TestKcatWritesIdempotently(t *testing.T) {
	t.Parallel()
	b, values := trio.at(t), numbered("v", 500)
	topic := b.createTopic("kcat-idempotent", 1)
	b.kcat("-P -X enable.idempotence=true -X batch.num.messages=10 -t", topic).reading(values).run()
	records := b.read(topic, len(values))
	wantEqual(t, "values", valuesOf(records), values)
	if id := records[0].ProducerID; id < 0 {
		t.Errorf("the producer id is %d", id)
	}
}

func TestKcatKeepsKeysHeadersAndNulls(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	topic := b.createTopic("kcat-fields", 1)
	b.kcat("-P -Z -K : -H a=1 -H b=2 -t", topic).reading([]string{"clé:värde", "gone:"}).run()
	got := b.kcat("-C -e -Z -t", topic, "-f", `%o %k %s %h\n`).run().lines()
	wantEqual(t, "records", got, []string{"0 clé värde a=1,b=2", "1 gone NULL a=1,b=2"})
}

func TestKcatQueriesOffsets(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	topic := b.createTopic("kcat-query", 1, "retention.ms=-1")
	b.writeDated(topic, 1000, 2000, 3000)
	for timestamp, offset := range map[int]int{-2: 0, -1: 3, 1001: 1, 3000: 2, 3001: -1} {
		b.kcat("-Q -t", fmt.Sprintf("%s:0:%d", topic, timestamp)).run().prints(fmt.Sprintf(`^kcat-query \[0\] offset %d$`, offset))
	}
}

func TestKcatGroupResumesWhereItCommitted(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	topic := b.createTopic("kcat-group", 3)
	for _, round := range []string{"first", "second"} {
		values := numbered(round, 90)
		b.write(topic, 3, values)
		wantEqual(t, round+" run", sorted(b.kcat("-G kcat -e -X auto.offset.reset=earliest", topic).run().lines()), values)
	}
}
