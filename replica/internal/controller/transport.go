package controller

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/highwater-log/highwater/replica/internal/peer"
)

const (
	pooledConns   = 2
	redialDelay   = 50 * time.Millisecond
	raftIOTimeout = 3 * time.Second
)

var errBelowFloor = errors.New("the candidate lacks entries that a voter may have held before it lost its disk")

// transport is Raft's own, with the vote floor and quicker recovery from a peer's restart.
type transport struct {
	*raft.NetworkTransport
	ctx     context.Context
	floor   position
	leading func(term uint64) bool
	rpcs    chan raft.RPC
}

func (t *transport) Consumer() <-chan raft.RPC { return t.rpcs }

// screen passes requests on to Raft, except those for a vote that the floor forbids.
func (t *transport) screen() {
	for {
		select {
		case rpc := <-t.NetworkTransport.Consumer():
			if vote, ok := rpc.Command.(*raft.RequestVoteRequest); ok && !t.supports(vote.LastLogTerm, vote.LastLogIndex) {
				rpc.Respond(&raft.RequestVoteResponse{}, errBelowFloor)
			} else if vote, ok := rpc.Command.(*raft.RequestPreVoteRequest); ok && !t.supports(vote.LastLogTerm, vote.LastLogIndex) {
				rpc.Respond(&raft.RequestPreVoteResponse{}, errBelowFloor)
			} else {
				t.deliver(rpc)
			}
		case <-t.ctx.Done():
			return
		}
	}
}

func (t *transport) supports(term, index uint64) bool { return position{term, index}.reaches(t.floor) }

func (t *transport) deliver(rpc raft.RPC) {
	select {
	case t.rpcs <- rpc:
	case <-t.ctx.Done():
	}
}

// campaign starts an election here and now, as if the leader had handed over.
func (t *transport) campaign() {
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	t.deliver(raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)})
}

func (t *transport) RequestVote(id raft.ServerID, to raft.ServerAddress, args *raft.RequestVoteRequest, reply *raft.RequestVoteResponse) error {
	return t.canvass(args.LastLogTerm, args.LastLogIndex, func() error { return t.NetworkTransport.RequestVote(id, to, args, reply) })
}

func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, args *raft.RequestPreVoteRequest, reply *raft.RequestPreVoteResponse) error {
	return t.canvass(args.LastLogTerm, args.LastLogIndex, func() error { return t.NetworkTransport.RequestPreVote(id, to, args, reply) })
}

// canvass asks for a vote, getting past pooled connections to a process that has since restarted.
func (t *transport) canvass(term, index uint64, ask func() error) (err error) {
	if !t.supports(term, index) {
		return errBelowFloor
	}
	for range pooledConns + 1 {
		if err = ask(); err == nil {
			break
		}
	}
	return err
}

// AppendEntries keeps trying for as long as this node leads. Given the errors, Raft would back off
// for up to ten seconds, during which a voter that is back would not count towards the quorum.
func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, args *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	for {
		err := t.NetworkTransport.AppendEntries(id, to, args, reply)
		if err == nil || !pause(t.ctx, redialDelay) || !t.leading(args.Term) {
			return err
		}
	}
}

// streams carries Raft over the peer listener.
type streams struct {
	net.Listener
	ctx       context.Context
	self      int32
	addresses map[raft.ServerID]string
	hangUp    bell // rung when another voter's connection ends
}

func (s *streams) Addr() net.Addr { return voterAddr(serverID(s.self)) }

func (s *streams) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		<-s.ctx.Done() // the listener is closed, and Raft would spin on that
		return nil, err
	}
	return s.wrap(conn, s.hangUp), nil
}

func (s *streams) Dial(to raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	conn, err := peer.Dial(ctx, s.addresses[raft.ServerID(to)], peer.Raft, s.self)
	if err != nil {
		return nil, err
	}
	return s.wrap(conn, nil), nil
}

func (s *streams) wrap(conn net.Conn, hangUp bell) net.Conn {
	return &raftConn{Conn: conn, hangUp: hangUp, release: context.AfterFunc(s.ctx, func() { _ = conn.Close() })}
}

type voterAddr string

func (a voterAddr) Network() string { return "voter" }
func (a voterAddr) String() string  { return string(a) }

// raftConn ends with the server, and bounds a message. Requests and replies alternate, so a
// message is whatever is read between two writes.
type raftConn struct {
	net.Conn
	hangUp  bell
	release func() bool
	read    int
}

func (c *raftConn) Read(p []byte) (int, error) {
	if c.read > maxImageBytes {
		return 0, errors.New("the Raft message is too large")
	}
	n, err := c.Conn.Read(p)
	c.read += n
	return n, err
}

func (c *raftConn) Write(p []byte) (int, error) {
	c.read = 0
	return c.Conn.Write(p)
}

func (c *raftConn) Close() error {
	c.release()
	c.hangUp.ring()
	return c.Conn.Close()
}
