package broker

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/highwater-log/highwater/cleaner"
	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/netio"
	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/controller"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

const (
	// clientStall is the longest that a client may take over one request, or
	// leave a reply unread.
	clientStall = 30 * time.Second
	// maxFollowerConnections is far more than one for each other broker.
	maxFollowerConnections = 1024
	handOverWait           = 30 * time.Second
	parallelSyncs          = 16
)

// broker is the broker role of a node.
type broker struct {
	cfg        config.Broker // Without dynamic settings, which are in the replicas' view.
	log        *slog.Logger
	store      *engine.Store
	replicas   *live.Manager
	controller *controller.Client
	groups     *coordinator
	cleaner    *cleaner.Pool
	timings    *timings // Nil unless metrics are served.

	clients, followers *netio.Server
	sessionSlots       *semaphore.Weighted
	producerIDs        chan idBlock

	// running ends with stop, which waits for tasks.
	running context.Context
	cancel  context.CancelFunc
	tasks   sync.WaitGroup
	// fail stops the node.
	fail func(error)
}

func startBroker(cfg config.Broker, store *engine.Store, peers *peer.Mux, log *slog.Logger, fail func(error)) (*broker, error) {
	listener, err := net.Listen("tcp", cfg.ClientListen)
	if err != nil {
		return nil, fmt.Errorf("open the listener for clients: %w", err)
	}
	cfg.ClientAdvertised = withPort(cfg.ClientAdvertised, listener.Addr())
	b := &broker{
		cfg: cfg, log: log, store: store, fail: fail,
		sessionSlots: semaphore.NewWeighted(int64(cfg.FetchSessionSlots)),
		producerIDs:  make(chan idBlock, 1),
		followers: netio.NewServer(netio.Options{
			Limits: live.LinkLimits(cfg), Admit: netio.AtMost(maxFollowerConnections), Sendfile: cfg.Sendfile, Log: log,
		}),
	}
	b.clients = netio.NewServer(netio.Options{
		Limits:          netio.Limits{MaxFrameBytes: cfg.MaxRequestBytes, Idle: cfg.ConnectionMaxIdle, Stall: clientStall},
		LargeFrameBytes: cfg.QueuedMaxRequestBytes, Admit: b.admitClient, Sendfile: cfg.Sendfile, Log: log,
	})
	b.producerIDs <- idBlock{}
	b.running, b.cancel = context.WithCancel(context.Background())
	replicaOptions := live.Options{
		Config: cfg, Store: store, Log: log, Now: time.Now,
		NewLeader: func(f *live.Fetcher) { b.tasks.Go(func() { f.Run(b.running) }) },
	}
	if cfg.MetricsListen != "" {
		b.timings = newTimings()
		replicaOptions.Observe = b.timings.observeStage
	}
	b.replicas = live.NewManager(replicaOptions)
	b.cleaner = cleaner.Start(cleanerConfig(cfg.Cleaner), b.compactedLogs, log)
	b.groups = newCoordinator(b)
	replication := peers.Listener(peer.Replication)
	b.controller = controller.StartClient(controller.ClientOptions{
		Config: cfg, CleanEpoch: store.CleanEpoch(), ClusterID: store.ClusterID(), Log: log,
		Apply: b.apply, LogEnd: b.replicas.LogEnd,
	})
	b.tasks.Go(func() { forward(b.running, b.controller.Failed(), fail) })
	b.tasks.Go(func() { b.followers.Serve(b.running, replication, b.replicas.ServeFollower) })
	b.tasks.Go(func() { b.serveClients(listener) })
	b.startUpkeep()
	return b, nil
}

// serveClients leaves early clients in the listen queue until the broker can
// give them a true picture of the cluster.
func (b *broker) serveClients(listener net.Listener) {
	select {
	case <-b.controller.Ready():
		b.log.Info("broker started", "node", b.cfg.NodeID, "listener", b.cfg.ClientAdvertised)
		b.clients.Serve(b.running, listener, b.serveClient)
	case <-b.running.Done():
		_ = listener.Close()
	}
}

// apply follows a change of the cluster's metadata.
func (b *broker) apply(image *meta.Image, epoch int64) error {
	if b.store.ClusterID() == "" {
		if err := b.store.SetClusterID(image.ClusterID); err != nil {
			return err
		}
	}
	b.groups.resign(image)
	if err := b.replicas.Apply(image, epoch); err != nil {
		return err
	}
	b.groups.assume()
	b.reconfigureCleaner()
	return nil
}

// handOver moves leaderships away, so that clients see no gap.
func (b *broker) handOver() {
	if !b.cfg.ControlledShutdown {
		return
	}
	ctx, cancel := context.WithTimeout(b.running, handOverWait)
	defer cancel()
	if err := b.controller.Shutdown(ctx); err != nil {
		b.log.Info("stopping without handing leadership over", "cause", err)
	}
}

func (b *broker) stop() {
	b.controller.Close() // No more metadata, so no more tasks.
	b.cancel()
	b.cleaner.Close()
	b.tasks.Wait()
	b.closeLogs()
}

// closeLogs overlaps the syncs of many logs. The store reports any that failed.
func (b *broker) closeLogs() {
	var closing errgroup.Group
	closing.SetLimit(parallelSyncs)
	for _, p := range b.replicas.View().Hosted() {
		closing.Go(p.Log().Close)
	}
	_ = closing.Wait()
}
