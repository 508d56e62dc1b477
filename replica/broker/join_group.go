package broker

import (
	"bytes"
	"cmp"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.JoinGroup, 0, 9, (*client).joinGroup) }

func (c *client) joinGroup(req *kmsg.JoinGroupRequest) kmsg.Response {
	var joined group.Joined
	err := checkMember(req.Group, req.InstanceID)
	if err == nil {
		join := c.joinOf(req)
		joined, err = awaitGroup(c, req.Group, func(s *group.Shard, now time.Time, reply func(group.Joined, error)) {
			s.Join(join, now, reply)
		})
	}
	resp := kmsg.NewPtrJoinGroupResponse()
	resp.ErrorCode, resp.MemberID, resp.Generation = c.groups.code(req.Group, err), cmp.Or(joined.Member, req.MemberID), -1
	if err != nil {
		return resp
	}
	resp.Generation, resp.LeaderID = joined.Generation, joined.Leader
	resp.ProtocolType, resp.Protocol = &joined.ProtocolType, &joined.Protocol
	for _, m := range joined.Members {
		resp.Members = append(resp.Members, kmsg.JoinGroupResponseMember{MemberID: m.ID, ProtocolMetadata: m.Metadata})
	}
	return resp
}

// joinOf shares no bytes with the frame.
func (c *client) joinOf(req *kmsg.JoinGroupRequest) group.Join {
	host, _, _ := net.SplitHostPort(c.conn.RemoteAddr().String()) // A TCP address has a port.
	join := group.Join{Group: req.Group, Member: req.MemberID, ProtocolType: req.ProtocolType, NeedsID: req.Version >= 4}
	join.ClientID, join.ClientHost = string(c.header.clientID), "/"+host // As Java prints an address.
	join.SessionTimeout = time.Duration(req.SessionTimeoutMillis) * time.Millisecond
	join.RebalanceTimeout = time.Duration(req.RebalanceTimeoutMillis) * time.Millisecond
	if req.Version == 0 || req.RebalanceTimeoutMillis < 0 {
		join.RebalanceTimeout = join.SessionTimeout
	}
	for _, p := range req.Protocols {
		join.Protocols = append(join.Protocols, group.Protocol{Name: p.Name, Metadata: bytes.Clone(p.Metadata)})
	}
	return join
}
