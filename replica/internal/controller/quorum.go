package controller

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/highwater-log/highwater/replica/internal/meta"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

const (
	// raftTimeout is long enough for a saturated machine. It only governs a leader that falls
	// silent: one whose process has ended is replaced by hastenElections.
	raftTimeout = time.Second
	// leaderQuiet is longer than the gap between a healthy leader's heartbeats.
	leaderQuiet   = raftTimeout / 3
	surveyTimeout = 250 * time.Millisecond
	surveyGap     = 10 * time.Millisecond
	tick          = 100 * time.Millisecond
	handOverLimit = 500 * time.Millisecond

	snapshotEntries  = 1024
	snapshotInterval = 10 * time.Second
)

// raftLogger passes Raft's chatter on at debug level.
func raftLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	output := slog.NewLogLogger(log.Handler(), slog.LevelDebug).Writer()
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Debug, Output: output, DisableTime: true})
}

// join formats an empty folder, once the other voters' answers make that safe.
func (s *Server) join() error {
	started := time.Now()
	warnAt := started.Add(patience)
	for delay := surveyGap; ; delay = min(2*delay, tick) {
		all := s.survey()
		// A voter that is only slow to start may be the one that knows of an earlier cluster.
		if floor, ok := all.floor(); ok && (len(all.answers) == all.voters || time.Since(started) > raftTimeout) {
			if err := s.storage.join(floor); err != nil {
				return err
			}
			s.state.update(func() { s.storage.identity.Floor = floor })
			return nil
		}
		if time.Now().After(warnAt) {
			s.log.Warn("this controller has an empty disk, and is waiting for more of the other voters before it joins them")
			warnAt = time.Now().Add(repeatWarning)
		}
		if !pause(s.ctx, delay) {
			return s.ctx.Err()
		}
	}
}

func (s *Server) startRaft() error {
	cfg := raft.DefaultConfig()
	cfg.LocalID, cfg.Logger = serverID(s.cfg.NodeID), raftLogger(s.log)
	cfg.HeartbeatTimeout, cfg.ElectionTimeout, cfg.LeaderLeaseTimeout = raftTimeout, raftTimeout, raftTimeout
	cfg.CommitTimeout = raftTimeout // brokers read from the leader, so followers need not hurry to apply
	cfg.SnapshotThreshold, cfg.TrailingLogs, cfg.SnapshotInterval = snapshotEntries, snapshotEntries, snapshotInterval
	cfg.MaxAppendEntries = maxImageBytes / maxRequestBytes / 2

	layer := &streams{Listener: s.mux.Listener(peer.Raft), ctx: s.ctx, self: s.cfg.NodeID, addresses: map[raft.ServerID]string{}, hangUp: s.suspectLeader}
	for _, v := range s.cfg.Voters {
		layer.addresses[serverID(v.ID)] = v.Address
	}
	s.transport = &transport{ctx: s.ctx, floor: s.storage.identity.Floor, leading: s.leading, rpcs: make(chan raft.RPC)}
	s.transport.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: layer, Logger: cfg.Logger, MaxPool: pooledConns, MaxRPCsInFlight: 1, Timeout: raftIOTimeout,
	})
	machine := &stateMachine{image: meta.Empty(), publish: func(im *meta.Image) { s.state.update(func() { s.image = im }) }}
	r, err := raft.NewRaft(cfg, machine, s.storage.log, s.storage.log, s.storage.snapshots, s.transport)
	if err != nil {
		_ = s.transport.Close() // always nil
		return err
	}
	s.raft.Store(r)
	s.running.Go(s.transport.screen)
	s.running.Go(s.hastenElections)
	s.running.Go(s.followLeadership)
	return nil
}

func (s *Server) leading(term uint64) bool {
	r := s.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term
}

func (s *Server) status(context.Context, struct{}) (voterStatus, error) {
	s.state.Lock()
	v := voterStatus{ID: s.cfg.NodeID, Follows: -1, Active: s.reign != nil, Floor: s.storage.identity.Floor}
	s.state.Unlock()
	r := s.raft.Load()
	if r == nil {
		return v, nil
	}
	state := r.State()
	v.Joined, v.Term, v.Leading, v.Campaigner = true, r.CurrentTerm(), state == raft.Leader, state == raft.Candidate
	_, leader := r.LeaderWithID()
	if id, err := strconv.ParseInt(string(leader), 10, 32); err == nil {
		v.Follows = int32(id)
	}
	// Raft gives the term of its last entry only as text.
	stats := r.Stats()
	for _, part := range []string{"last_log", "last_snapshot"} {
		var p position
		p.Term, _ = strconv.ParseUint(stats[part+"_term"], 10, 64)
		p.Index, _ = strconv.ParseUint(stats[part+"_index"], 10, 64)
		if p.reaches(v.Log) {
			v.Log = p
		}
	}
	return v, nil
}

func (s *Server) survey() survey {
	ctx, cancel := context.WithTimeout(s.ctx, surveyTimeout)
	defer cancel()
	own, _ := s.status(ctx, struct{}{})
	result := survey{voters: len(s.cfg.Voters), answers: []voterStatus{own}}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, other := range s.others {
		asking.Go(func() {
			answer, err := statusCall.call(ctx, other, struct{}{})
			mu.Lock()
			defer mu.Unlock()
			if err == nil && answer.ID == other.id {
				result.answers = append(result.answers, answer)
			} else if peer.Refused(err) {
				result.gone = append(result.gone, other.id)
			}
		})
	}
	asking.Wait()
	slices.SortFunc(result.answers, func(a, b voterStatus) int { return cmp.Compare(a.ID, b.ID) })
	return result
}

// hastenElections starts an election as soon as it is plain that there is no leader: at start, and
// when the leader's process has ended. Raft's safety does not depend on when elections start.
func (s *Server) hastenElections() {
	r := s.raft.Load()
	// quickLooks follow a hang-up, since a dying process may close its listener last.
	const quickLooks = 5
	looks, respite := 4*quickLooks, tick
	for {
		_, leader := r.LeaderWithID()
		led := r.State() == raft.Leader || (leader != "" && time.Since(r.LastContact()) < leaderQuiet)
		delay := tick
		if led {
			delay, respite = raftTimeout, tick
		}
		if (!led || looks > 0) && r.State() == raft.Follower && s.shouldCampaign() {
			s.transport.campaign()
			pause(s.ctx, respite)
			respite = min(2*respite, 2*raftTimeout)
		}
		if looks > 0 {
			looks, delay = looks-1, surveyGap
		}
		select {
		case <-s.suspectLeader:
			looks = quickLooks
		case <-time.After(delay):
		case <-s.ctx.Done():
			return
		}
	}
}

// shouldCampaign looks twice, so as not to break in on an election that is under way.
func (s *Server) shouldCampaign() bool {
	first := s.survey()
	if id, ok := first.candidate(); !ok || id != s.cfg.NodeID {
		return false
	}
	if len(s.others) == 0 {
		return true
	}
	pause(s.ctx, surveyGap)
	second := s.survey()
	id, ok := second.candidate()
	return ok && id == s.cfg.NodeID && second.term() == first.term()
}

// handOver passes Raft's leadership to the most advanced voter, if a quorum will remain.
func (s *Server) handOver(r *raft.Raft) {
	if r.State() != raft.Leader {
		return
	}
	all := s.survey()
	heirs := slices.DeleteFunc(all.answers, func(v voterStatus) bool { return v.ID == s.cfg.NodeID || !v.Joined })
	if len(heirs) < all.majority() {
		return
	}
	heir := serverID(slices.MaxFunc(heirs, func(a, b voterStatus) int { return a.Log.compare(b.Log) }).ID)
	ctx, cancel := context.WithTimeout(s.ctx, handOverLimit)
	defer cancel()
	if err := outcome(ctx, r.LeadershipTransferToServer(heir, raft.ServerAddress(heir)).Error); err != nil {
		s.log.Debug("the controller stops without a successor", "error", err)
	}
}
