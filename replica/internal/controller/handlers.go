package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

// shutdownGrace bounds how long a stopping broker waits for a slow one to learn the new leaders.
const shutdownGrace = 2 * time.Second

func (s *Server) watch(ctx context.Context, request watchRequest) (watchReply, error) {
	s.link(ctx, request.Incarnation)
	var reply watchReply
	var image *meta.Image
	// Running out of time is an answer too.
	_ = s.state.await(ctx, func() bool {
		if reply.Term, image = 0, nil; s.reign != nil {
			reply.Term, image = s.reign.term, s.image
		}
		return reply.Term != request.Term || (image != nil && image.Version > request.Version)
	})
	if image != nil && (reply.Term != request.Term || image.Version > request.Version) {
		reply.Delta = image.Since(request.Version)
	}
	return reply, nil
}

func (s *Server) register(ctx context.Context, request meta.Register) (registerReply, error) {
	if request.Incarnation == [16]byte{} || request.PeerAddress == "" {
		return registerReply{}, fmt.Errorf("%w: a registration needs an incarnation and a peer address", errBadRequest)
	}
	s.link(ctx, request.Incarnation)
	s.registering.Lock()
	defer s.registering.Unlock()
	r, err := s.currentReign()
	if err != nil {
		return registerReply{}, err
	}
	image := s.currentImage()
	if o := image.CheckClusterID(request.ClusterID); o.Code != 0 {
		return registerReply{Outcome: o}, nil
	}
	previous, known := image.Brokers[request.Broker]
	// The newcomer could not be listening on the same address if the previous process still were.
	gone := known && s.unlinked(previous) && (previous.PeerAddress == request.PeerAddress || s.refuses(ctx, previous))
	var reply registerReply
	s.state.update(func() { reply.Admission = r.liveness.Admit(s.image, request, gone, time.Now()) })
	if reply.Admission != meta.Admitted {
		return reply, nil
	}
	result, err := s.propose(ctx, request)
	if err != nil {
		return reply, err
	}
	reply.Outcome, reply.BrokerEpoch = result.Outcomes[0], result.BrokerEpoch
	s.state.update(func() {
		r.liveness.Heard(s.image, meta.Heartbeat{Broker: request.Broker, BrokerEpoch: reply.BrokerEpoch}, time.Now())
	})
	return reply, nil
}

func (s *Server) heartbeat(ctx context.Context, h meta.Heartbeat) (meta.Outcome, error) {
	r, err := s.currentReign()
	if err != nil {
		return meta.Outcome{}, err
	}
	var unfence meta.Command
	var o meta.Outcome
	s.state.update(func() { unfence, o = r.liveness.Heard(s.image, h, time.Now()) })
	if unfence != nil {
		_, err = s.propose(ctx, unfence)
	}
	return o, err
}

func (s *Server) submit(ctx context.Context, e envelope) (meta.Result, error) {
	command, err := e.open()
	if err != nil {
		return meta.Result{}, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	if !commandKinds[e.Kind].fromBroker {
		return meta.Result{}, fmt.Errorf("%w: only the controller may issue %s", errBadRequest, e.Kind)
	}
	if _, err := s.currentReign(); err != nil {
		return meta.Result{}, err
	}
	return s.propose(ctx, command)
}

func (s *Server) awaitEverywhere(ctx context.Context, version int64) (struct{}, error) {
	return struct{}{}, s.awaitBrokers(ctx, func(l *meta.Liveness) bool { return l.AppliedEverywhere(s.image, version) })
}

// awaitBrokers waits, for as long as this is the active controller, until done is true.
func (s *Server) awaitBrokers(ctx context.Context, done func(*meta.Liveness) bool) error {
	var deposed bool
	err := s.state.await(ctx, func() bool {
		deposed = s.reign == nil
		return deposed || done(s.reign.liveness)
	})
	if deposed {
		return errNotActive
	}
	return err
}

func (s *Server) shutDownBroker(ctx context.Context, request meta.BeginShutdown) (meta.Outcome, error) {
	if _, err := s.currentReign(); err != nil {
		return meta.Outcome{}, err
	}
	result, err := s.propose(ctx, request)
	if err != nil {
		return meta.Outcome{}, err
	}
	if o := result.Outcomes[0]; o.Code != 0 {
		return o, nil
	}
	grace, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	// Leadership has moved whether or not every broker has heard.
	_ = s.awaitBrokers(grace, func(l *meta.Liveness) bool { return l.ShutdownComplete(s.image, request.Broker) })
	_, err = s.propose(ctx, meta.Fence{Brokers: []meta.Member{{ID: request.Broker, BrokerEpoch: request.BrokerEpoch}}})
	return meta.Outcome{}, err
}
