package controller

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/highwater-log/highwater/replica/internal/meta"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

const (
	checksPerSession = 20
	probeTimeout     = 250 * time.Millisecond
	firstProbeRetry  = 2 * time.Millisecond
)

// fenceSilent fences the brokers whose sessions run out.
func (s *Server) fenceSilent(ctx context.Context, r *reign) {
	for pause(ctx, s.cfg.SessionTimeout/checksPerSession) {
		s.state.Lock()
		fence := r.liveness.Expired(s.image, time.Now())
		s.state.Unlock()
		if fence, ok := fence.(meta.Fence); ok {
			s.fence(ctx, fence, "no heartbeat within broker.session.timeout.ms")
		}
	}
}

// fenceGone fences the brokers that have no connection here and refuse a new one. A dying process
// may close its listener last, so the probes are repeated, closely at first.
func (s *Server) fenceGone(ctx context.Context) {
	for delay := firstProbeRetry; ; delay = min(2*delay, raftTimeout) {
		if gone := s.probeUnlinked(ctx); len(gone) > 0 {
			s.fence(ctx, meta.Fence{Brokers: gone}, "its process is gone")
		}
		select {
		case <-s.suspectBroker:
			delay = firstProbeRetry
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) probeUnlinked(ctx context.Context) []meta.Member {
	var gone []meta.Member
	var mu sync.Mutex
	var probes sync.WaitGroup
	for _, b := range s.currentImage().Brokers {
		if !b.Fenced && s.unlinked(b) {
			probes.Go(func() {
				if s.refuses(ctx, b) {
					mu.Lock()
					defer mu.Unlock()
					gone = append(gone, meta.Member{ID: b.ID, BrokerEpoch: b.Epoch})
				}
			})
		}
	}
	probes.Wait()
	return gone
}

// fence needs no retry: if it fails, the next check finds the same brokers.
func (s *Server) fence(ctx context.Context, fence meta.Fence, reason string) {
	result, err := s.propose(ctx, fence)
	if err != nil {
		return
	}
	for i, m := range fence.Brokers {
		if result.Outcomes[i].Code == 0 {
			s.log.Warn("fenced a broker", "broker", m.ID, "epoch", m.BrokerEpoch, "reason", reason)
		}
	}
}

// refuses reports whether nothing listens on the broker's peer address.
func (s *Server) refuses(ctx context.Context, b meta.Broker) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := peer.Dial(ctx, b.PeerAddress, peer.Control, s.cfg.NodeID)
	if err == nil {
		_ = conn.Close()
	}
	return peer.Refused(err)
}

// link notes which process a request's connection comes from.
func (s *Server) link(ctx context.Context, incarnation [16]byte) {
	s.state.Lock()
	defer s.state.Unlock()
	s.links[ctx.Value(connKey{}).(net.Conn)] = incarnation
}

func (s *Server) unlink(conn net.Conn) {
	s.state.Lock()
	defer s.state.Unlock()
	if _, ok := s.links[conn]; ok {
		delete(s.links, conn)
		s.suspectBroker.ring()
	}
}

// unlinked reports whether the broker has no connection here, and that may be held against it.
func (s *Server) unlinked(b meta.Broker) bool {
	s.state.Lock()
	defer s.state.Unlock()
	for _, incarnation := range s.links {
		if incarnation == b.Incarnation {
			return false
		}
	}
	return s.cfg.FenceOnDisconnect
}
