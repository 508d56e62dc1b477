package bench

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"

	"github.com/highwater-log/highwater/bench/internal/chain"
	"github.com/highwater-log/highwater/replica/config"
)

// ServeChain runs a node of target=chain until ctx ends, from the server.properties
// that a run wrote for it. Options.Binary calls it when given "chain FILE".
func ServeChain(ctx context.Context, propertiesFile string, log *slog.Logger) error {
	entries, err := config.ReadFile(propertiesFile)
	if err != nil {
		return InputError{err}
	}
	settings, _, err := config.NewBroker(entries)
	if err != nil {
		return InputError{err}
	}
	node := &chain.Node{ID: settings.NodeID, Log: log}
	for _, voter := range settings.Voters {
		peer, err := netip.ParseAddrPort(voter.Address)
		if err != nil {
			return InputError{err}
		}
		port := int(peer.Port())
		node.Members = append(node.Members, chain.Member{Host: peer.Addr().String(), ClientPort: port - config.PeerPortOffset, PeerPort: port})
	}
	if err := os.MkdirAll(settings.DataDir, 0o755); err != nil {
		return err
	}
	if node.Dir, err = os.OpenRoot(settings.DataDir); err != nil {
		return err
	}
	defer node.Dir.Close()
	// A node that answers clients counts as ready, so it must already take leaders.
	peers, err := net.Listen("tcp", settings.PeerListen)
	if err != nil {
		return err
	}
	defer peers.Close()
	clients, err := net.Listen("tcp", settings.ClientListen)
	if err != nil {
		return err
	}
	return node.Serve(ctx, clients, peers)
}
