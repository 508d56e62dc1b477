// Package chain is the bare chain: a reference for what replication costs when
// nothing else is done and nothing is done cleverly.
//
// A leader reads a batch, checks its CRC, writes it with pwrite and sends it to
// each follower with sendfile. A follower does the first three and answers. Once
// all have, so does the leader. The waits of a connection's batches overlap, but
// no two batches share a write or an answer.
//
// It has no elections, recovery, segments or retention, and of Kafka's protocol
// only what the harness needs to make topics, load them and read them back.
package chain

import (
	"context"
	"log/slog"
	"net"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"
)

// maxFrameBytes is twice the largest batch that the harness sends.
const maxFrameBytes = 128 << 20

// A Member is where a node listens. Its id is its place among the members, from 1.
type Member struct {
	Host                 string
	ClientPort, PeerPort int
}

// A Node is one member of a chain.
type Node struct {
	ID      int32
	Members []Member
	Dir     *os.Root
	Log     *slog.Logger

	mu     sync.RWMutex
	topics map[string]topic
}

// Serve answers clients and follows leaders until ctx ends.
func (n *Node) Serve(ctx context.Context, clients, peers net.Listener) error {
	n.topics = map[string]topic{}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return n.accept(running, clients, n.serveClient) })
	group.Go(func() error { return n.accept(running, peers, n.follow) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (n *Node) accept(ctx context.Context, listener net.Listener, serve func(net.Conn) error) error {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var serving sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				serving.Wait()
			}
			return err
		}
		serving.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			n.Log.Info("a connection ended", "cause", serve(conn))
		})
	}
}
