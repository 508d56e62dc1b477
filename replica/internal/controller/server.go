// Package controller runs package meta on a Raft quorum, and connects brokers to it.
//
// A [Server] is one voter. The voter that leads Raft is the active controller: it takes brokers'
// registrations, heartbeats and commands, and fences those that die. A [Client] is a broker's end.
// It keeps a long poll at every voter, so it hears at once of new metadata and of a new controller.
package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

const (
	// patience is how long a node waits for the others before it says so.
	patience      = 5 * time.Second
	repeatWarning = time.Minute
)

// Server is one voter of the controller quorum.
type Server struct {
	cfg     config.Broker
	log     *slog.Logger
	mux     *peer.Mux
	storage *storage
	others  []*remote
	http    *http.Server
	failed  chan error

	raft          atomic.Pointer[raft.Raft] // nil until this voter has joined
	transport     *transport
	suspectLeader bell
	suspectBroker bell
	registering   sync.Mutex // a registration is judged and committed before the next

	ctx     context.Context // ends with Close
	stop    context.CancelFunc
	running sync.WaitGroup
	close   func() error

	state monitor
	image *meta.Image
	reign *reign                // nil unless this is the active controller
	links map[net.Conn][16]byte // open connections of brokers, and their incarnations
}

// StartServer starts a voter, which keeps its state in the folder "controller" under cfg.DataDir.
// It does not wait for the other voters.
func StartServer(cfg config.Broker, mux *peer.Mux, log *slog.Logger) (*Server, error) {
	if !slices.ContainsFunc(cfg.Voters, func(v config.Voter) bool { return v.ID == cfg.NodeID }) {
		return nil, fmt.Errorf("node %d is a controller, but is not in controller.quorum.voters", cfg.NodeID)
	}
	storage, err := openStorage(cfg, raftLogger(log))
	if err != nil {
		return nil, fmt.Errorf("controller folder: %w", err)
	}
	s := &Server{
		cfg: cfg, log: log, mux: mux, storage: storage, failed: make(chan error, 1),
		suspectLeader: newBell(), suspectBroker: newBell(), image: meta.Empty(), links: map[net.Conn][16]byte{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	for _, v := range cfg.Voters {
		if v.ID != cfg.NodeID {
			s.others = append(s.others, newRemote(v.ID, v.Address, cfg.NodeID))
		}
	}
	// Raft starts before the first survey is answered, so that a log is never taken for missing.
	if storage.joined {
		if err := s.startRaft(); err != nil {
			s.stop()
			return nil, errors.Join(fmt.Errorf("controller: %w", err), storage.log.Close())
		}
	}
	s.serve()
	if !storage.joined {
		s.running.Go(s.joinAndStart)
	}
	return s, nil
}

func (s *Server) joinAndStart() {
	err := s.join()
	if err == nil {
		err = s.startRaft()
	}
	if err != nil && s.ctx.Err() == nil {
		s.log.Error("the controller cannot start", "error", err)
		s.failed <- fmt.Errorf("controller: %w", err)
	}
}

// Failed delivers the error if a new voter could not format its folder.
func (s *Server) Failed() <-chan error { return s.failed }

// Active reports whether this voter is the active controller.
func (s *Server) Active() bool {
	_, err := s.currentReign()
	return err == nil
}

// Close hands the controller's role to another voter, if this one has it, and stops.
func (s *Server) Close() error {
	if r := s.raft.Load(); r != nil && s.ctx.Err() == nil {
		s.handOver(r)
	}
	return s.close()
}

func (s *Server) shutDown() error {
	s.stop()
	err := s.http.Close()
	s.running.Wait()
	if r := s.raft.Load(); r != nil {
		err = errors.Join(err, r.Shutdown().Error())
	}
	for _, other := range s.others {
		other.close()
	}
	return errors.Join(err, s.storage.log.Close())
}

type connKey struct{}

func (s *Server) serve() {
	routes := http.NewServeMux()
	statusCall.serve(routes, s.status)
	watchCall.serve(routes, s.watch)
	registerCall.serve(routes, s.register)
	heartbeatCall.serve(routes, s.heartbeat)
	submitCall.serve(routes, s.submit)
	awaitCall.serve(routes, s.awaitEverywhere)
	shutdownCall.serve(routes, s.shutDownBroker)
	s.http = &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: callTimeout,
		ReadTimeout:       watchHold + callTimeout,
		WriteTimeout:      watchHold + callTimeout,
		IdleTimeout:       -1, // closing one could race with a command, whose outcome would be unknown
		MaxHeaderBytes:    maxErrorBytes,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ConnState: func(c net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				s.unlink(c)
			}
		},
	}
	listener := s.mux.Listener(peer.Control)
	s.running.Go(func() { _ = s.http.Serve(listener) }) // ends only when it is closed
}
