package cluster

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/config"
)

// TestMain lets the test binary stand in for a node, and for a harness that
// owns a cluster. The tests of cmd/highwater run real nodes.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "broker":
		fakeNode(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "harness":
		c := must(Start(context.Background(), Spec{Dir: os.Args[2], Brokers: 2}))
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		log.Fatal(c.Kill())
	default:
		os.Exit(m.Run())
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// fakeNode answers Metadata, listing every voter as a broker, until it is told
// to stop. The name of its rack makes node 2 misbehave.
func fakeNode(path string) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, haltSignal)
	cfg, _, err := config.NewBroker(must(config.ReadFile(path)))
	if err != nil || cfg.NodeID == 2 && cfg.Rack == "crash" {
		log.Fatal("the disk is on fire ", err)
	}
	if cfg.IsBroker && (cfg.NodeID != 2 || cfg.Rack != "mute") {
		listener := must(net.Listen("tcp", cfg.ClientListen))
		go func() {
			for {
				answerMetadata(must(listener.Accept()), cfg.Voters[len(cfg.Voters)-1].ID)
			}
		}()
	}
	fmt.Println("stopped by", <-stop)
}

func answerMetadata(conn net.Conn, brokers int32) {
	defer conn.Close()
	var size uint32
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	_, _ = io.CopyN(io.Discard, conn, int64(size))
	reply := kmsg.MetadataResponse{Version: 8}
	for id := range brokers {
		reply.Brokers = append(reply.Brokers, kmsg.MetadataResponseBroker{NodeID: id + 1})
	}
	frame := reply.AppendTo(make([]byte, 8))
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	_, _ = conn.Write(frame)
}
