package controller

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// reign is one spell as the active controller.
type reign struct {
	term     uint64
	liveness *meta.Liveness // under Server.state
}

func (s *Server) currentReign() (*reign, error) {
	s.state.Lock()
	defer s.state.Unlock()
	if s.reign == nil {
		return nil, errNotActive
	}
	return s.reign, nil
}

func (s *Server) currentImage() *meta.Image {
	s.state.Lock()
	defer s.state.Unlock()
	return s.image
}

// followLeadership starts a reign whenever Raft elects this voter, and ends it when Raft moves on.
func (s *Server) followLeadership() {
	end := func() {}
	defer func() { end() }()
	for {
		select {
		case elected := <-s.raft.Load().LeaderCh():
			end()
			if elected {
				ctx, cancel := context.WithCancel(s.ctx)
				var ruling sync.WaitGroup
				ruling.Go(func() { s.rule(ctx) })
				end = func() { cancel(); ruling.Wait() }
			}
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Server) rule(ctx context.Context) {
	r := &reign{term: s.raft.Load().CurrentTerm()}
	// This is also the barrier: once it is applied, so is all that earlier controllers committed.
	id := randomID()
	activate := meta.Activate{ClusterID: base64.RawURLEncoding.EncodeToString(id[:]), Defaults: defaultsOf(s.cfg)}
	for {
		if _, err := s.propose(ctx, activate); err == nil {
			break
		}
		if !pause(ctx, tick) {
			return
		}
	}
	r.liveness = meta.NewLiveness(s.cfg.SessionTimeout, time.Now())
	s.state.update(func() { s.reign = r })
	defer s.state.update(func() { s.reign = nil })
	s.log.Info("this node is the active controller", "term", r.term)

	var duties sync.WaitGroup
	duties.Go(func() { s.fenceSilent(ctx, r) })
	if s.cfg.FenceOnDisconnect {
		duties.Go(func() { s.fenceGone(ctx) })
	}
	if s.cfg.AutoLeaderRebalance {
		duties.Go(func() { s.restorePreferredLeaders(ctx) })
	}
	duties.Wait()
}

func (s *Server) restorePreferredLeaders(ctx context.Context) {
	for pause(ctx, s.cfg.LeaderImbalanceCheckInterval) {
		if misled := s.currentImage().Misled(); len(misled) > 0 {
			_, _ = s.propose(ctx, meta.ElectLeaders{Partitions: misled}) // or else at the next check
		}
	}
}

// propose commits a command. After any error but errNotActive, it may have been applied or not.
func (s *Server) propose(ctx context.Context, command meta.Command) (meta.Result, error) {
	e, err := seal(command)
	if err != nil {
		return meta.Result{}, err
	}
	entry, err := json.Marshal(e)
	if err != nil {
		return meta.Result{}, err
	}
	future := s.raft.Load().Apply(entry, callTimeout)
	var a applied
	err = outcome(ctx, func() error {
		if err := future.Error(); err != nil {
			return err
		}
		a = future.Response().(applied)
		logUncleanElections(s.log, a.before, a.after)
		return nil
	})
	switch {
	case err == nil:
		return a.result, nil
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress), errors.Is(err, raft.ErrEnqueueTimeout):
		return meta.Result{}, errNotActive
	default:
		return meta.Result{}, fmt.Errorf("%s may or may not have been applied: %w", e.Kind, err)
	}
}

func defaultsOf(cfg config.Broker) meta.Defaults {
	topic := cfg.StoredTopic(nil)
	return meta.Defaults{MinInsyncReplicas: topic.MinInsyncReplicas, UncleanLeaderElection: topic.UncleanLeaderElection, MaxPartitions: cfg.MaxPartitions}
}

func randomID() (id [16]byte) {
	_, _ = rand.Read(id[:]) // never fails
	return id
}
