package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/vfs"
	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/controller"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

// ErrHalt, as the cause of the end of Run's context, stops a node without
// handing its leaderships over. It suits a cluster that stops as a whole.
var ErrHalt = errors.New("halted")

// Run runs a node in the roles that cfg gives it. When ctx ends it hands its
// leaderships over, closes its logs and returns nil. It returns an error if the
// node cannot start, or as soon as its disk fails.
func Run(ctx context.Context, cfg config.Broker, log *slog.Logger) (err error) {
	files := vfs.OS
	if cfg.SyncJournal {
		files = vfs.Journaled()
	}
	store, err := engine.OpenStore(cfg.DataDir, engine.StoreOptions{FS: files, NodeID: cfg.NodeID, Logger: log})
	if err != nil {
		return err
	}
	epoch := store.CleanEpoch()
	defer func() {
		if closeErr := store.Close(epoch); err == nil {
			err = closeErr
		}
	}()

	peers, err := peer.Listen(cfg.PeerListen, log)
	if err != nil {
		return fmt.Errorf("open the listener for replication and the controller: %w", err)
	}
	defer peers.Close()
	cfg = withPeerPort(cfg, peers.Addr())

	metrics, err := serveMetrics(cfg.MetricsListen)
	if err != nil {
		return err
	}
	defer metrics.close()

	// Only a failure ends this context, so that a stopping node can still hand over.
	healthy, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	if cfg.IsController {
		voter, startErr := controller.StartServer(cfg, peers, log)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, voter.Close()) }()
		go forward(healthy, voter.Failed(), fail)
		metrics.register(voterMetrics(voter))
	}
	if !cfg.IsBroker {
		log.Info("controller started", "node", cfg.NodeID, "listener", cfg.PeerAdvertised)
		return awaitEnd(ctx, healthy)
	}

	b, err := startBroker(cfg, store, peers, log, fail)
	if err != nil {
		return err
	}
	metrics.register(b.metrics())
	if err = awaitEnd(ctx, healthy); err == nil && !errors.Is(context.Cause(ctx), ErrHalt) {
		b.handOver()
	}
	b.stop()
	epoch = max(epoch, b.controller.Epoch())
	return err
}

// awaitEnd returns nil if the node was asked to stop, or else why it failed.
func awaitEnd(asked, healthy context.Context) error {
	select {
	case <-asked.Done():
		return nil
	case <-healthy.Done():
		return context.Cause(healthy)
	}
}

func forward(ctx context.Context, failures <-chan error, fail func(error)) {
	select {
	case err := <-failures:
		fail(err)
	case <-ctx.Done():
	}
}

// withPeerPort puts the port that the system chose in place of port 0.
func withPeerPort(cfg config.Broker, bound net.Addr) config.Broker {
	cfg.PeerAdvertised = withPort(cfg.PeerAdvertised, bound)
	cfg.Voters = slices.Clone(cfg.Voters)
	for i, voter := range cfg.Voters {
		if voter.ID == cfg.NodeID {
			cfg.Voters[i].Address = withPort(voter.Address, bound)
		}
	}
	return cfg
}

func withPort(address string, bound net.Addr) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil || port != "0" {
		return address
	}
	_, port, _ = net.SplitHostPort(bound.String())
	return net.JoinHostPort(host, port)
}
