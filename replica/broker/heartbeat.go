package broker

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.Heartbeat, 0, 4, (*client).heartbeat) }

func (c *client) heartbeat(req *kmsg.HeartbeatRequest) kmsg.Response {
	who := group.Identity{Group: req.Group, Member: req.MemberID, Generation: req.Generation}
	err := checkMember(req.Group, req.InstanceID)
	if err == nil {
		if refusal := c.groups.do(req.Group, func(s *group.Shard, now time.Time) { err = s.Heartbeat(who, now) }); refusal != nil {
			err = refusal
		}
	}
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		err = nil // As in Kafka: members carry on, and their sessions start afresh after the load.
	}
	return &kmsg.HeartbeatResponse{ErrorCode: c.groups.code(req.Group, err)}
}
