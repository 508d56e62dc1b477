package broker

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.SyncGroup, 0, 5, (*client).syncGroup) }

func (c *client) syncGroup(req *kmsg.SyncGroupRequest) kmsg.Response {
	sync := group.Sync{
		Identity:     group.Identity{Group: req.Group, Member: req.MemberID, Generation: req.Generation},
		ProtocolType: req.ProtocolType, Protocol: req.Protocol, Assignments: map[string][]byte{},
	}
	for _, a := range req.GroupAssignment {
		sync.Assignments[a.MemberID] = a.MemberAssignment
	}
	var synced group.Synced
	err := checkMember(req.Group, req.InstanceID)
	if req.Version >= 5 && (req.ProtocolType == nil || req.Protocol == nil) {
		err = kerr.InconsistentGroupProtocol
	}
	if err == nil {
		synced, err = awaitGroup(c, req.Group, func(s *group.Shard, now time.Time, reply func(group.Synced, error)) {
			s.Sync(sync, now, reply)
		})
	}
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		err = kerr.RebalanceInProgress // As in Kafka: the member joins again, where it expects to wait.
	}
	resp := kmsg.NewPtrSyncGroupResponse()
	if resp.ErrorCode = c.groups.code(req.Group, err); err == nil {
		resp.ProtocolType, resp.Protocol, resp.MemberAssignment = &synced.ProtocolType, &synced.Protocol, synced.Assignment
	}
	return resp
}
