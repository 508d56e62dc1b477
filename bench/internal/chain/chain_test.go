package chain

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/engine/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func listen() (net.Listener, int) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	return l, l.Addr().(*net.TCPAddr).Port
}

func startChain(t *testing.T, size int) (bootstrap string, dirs []string) {
	members, listeners := make([]Member, size), make([][2]net.Listener, size)
	for i := range members {
		members[i].Host = "127.0.0.1"
		listeners[i][0], members[i].ClientPort = listen()
		listeners[i][1], members[i].PeerPort = listen()
		dirs = append(dirs, t.TempDir())
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	for i, l := range listeners {
		n := &Node{ID: int32(i + 1), Members: members, Dir: must(os.OpenRoot(dirs[i])), Log: slog.New(slog.DiscardHandler)}
		serving.Go(func() {
			if err := n.Serve(t.Context(), l[0], l[1]); err != nil {
				t.Error(err)
			}
		})
	}
	return listeners[0][0].Addr().String(), dirs
}

func TestAnAcknowledgedBatchIsInEveryReplicasFile(t *testing.T) {
	bootstrap, dirs := startChain(t, 3)
	client := must(kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(16<<20),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression())))
	defer client.Close()
	must(kadm.NewClient(client).CreateTopic(t.Context(), 3, 3, nil, "t"))
	for offset, size := range []int{1, 8 << 20, 100} { // The second overfills a socket.
		value := bytes.Repeat([]byte{'a' + byte(offset)}, size)
		sent := must(client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: 1, Value: value}).First())
		if sent.Offset != int64(offset) {
			t.Fatalf("record %d got offset %d", offset, sent.Offset)
		}
		for _, dir := range dirs {
			if log := must(os.ReadFile(filepath.Join(dir, "t-1"))); !bytes.HasSuffix(log, append(value, 0)) {
				t.Fatalf("%s lacks record %d", dir, offset)
			}
		}
	}
}

func TestABatchIsCommittedAndReadableOnlyOnceTheFollowerAnswers(t *testing.T) {
	listener, _ := listen()
	defer listener.Close()
	p := must(openPartition(must(os.OpenRoot(t.TempDir())), "t-0", []string{listener.Addr().String()}))
	defer func() { _ = p.remove() }()
	follower := must(listener.Accept())
	first := record.Single(0, nil, []byte("first"))
	if err := errors.Join(p.append(first), p.append(record.Single(0, nil, []byte("second")))); err != nil {
		t.Fatal(err)
	}
	must(follower.Write(binary.BigEndian.AppendUint64(nil, 1)))
	follower.Close()
	if err := p.awaitFollowers(1); err != nil {
		t.Fatal(err)
	}
	if p.awaitFollowers(2) == nil {
		t.Error("the second batch was committed without an answer")
	}
	if got := must(p.read(0, 1<<20)); !bytes.Equal(got, first) {
		t.Errorf("read %q", got)
	}
}

func TestLeaderAndFollowerRefuseADamagedBatch(t *testing.T) {
	batch := record.Single(0, nil, []byte("value"))
	batch[len(batch)-2] ^= 1
	if _, err := checkBatch(batch); !errors.Is(err, record.ErrCorrupt) {
		t.Errorf("the leader says %v", err)
	}
	leader, follower := net.Pipe()
	defer leader.Close()
	go func() {
		_, _ = leader.Write(append([]byte("t-0\n"), batch...))
		_, _ = io.CopyN(io.Discard, bufio.NewReader(leader), 8)
		leader.Close()
	}()
	n := &Node{Dir: must(os.OpenRoot(t.TempDir()))}
	if err := n.follow(follower); !errors.Is(err, record.ErrCorrupt) {
		t.Errorf("the follower says %v", err)
	}
}
