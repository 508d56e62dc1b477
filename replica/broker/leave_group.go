package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.LeaveGroup, 0, 5, (*client).leaveGroup) }

func (c *client) leaveGroup(req *kmsg.LeaveGroupRequest) kmsg.Response {
	if req.Version < 3 {
		req.Members = []kmsg.LeaveGroupRequestMember{{MemberID: req.MemberID}}
	}
	members := make([]string, len(req.Members))
	for i, m := range req.Members {
		if m.InstanceID == nil { // No member has one, so it names nobody.
			members[i] = m.MemberID
		}
	}
	var errs []error
	err := checkMember(req.Group, nil)
	if err == nil {
		err = c.groups.do(req.Group, func(s *group.Shard, now time.Time) { errs = s.Leave(req.Group, members, now) })
	}
	if err == nil && req.Version < 3 {
		err = errs[0]
	}
	resp := &kmsg.LeaveGroupResponse{ErrorCode: errorCode(err)}
	for i, err := range errs {
		m := req.Members[i]
		resp.Members = append(resp.Members, kmsg.LeaveGroupResponseMember{MemberID: m.MemberID, InstanceID: m.InstanceID, ErrorCode: errorCode(err)})
	}
	return resp
}
