package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.DescribeGroups, 0, 5, (*client).describeGroups) }

// allGroupOperations is read, delete, describe, and describing and altering settings.
const allGroupOperations = 1<<3 | 1<<6 | 1<<8 | 1<<10 | 1<<11

func (c *client) describeGroups(req *kmsg.DescribeGroupsRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeGroupsResponse()
	for _, id := range distinct(req.Groups) {
		answer := c.describeGroup(id)
		if req.IncludeAuthorizedOperations && answer.ErrorCode == 0 {
			answer.AuthorizedOperations = allGroupOperations
		}
		resp.Groups = append(resp.Groups, answer)
	}
	return resp
}

func (c *client) describeGroup(id string) kmsg.DescribeGroupsResponseGroup {
	var d group.Description
	var exists bool
	err := c.groups.do(id, func(s *group.Shard, _ time.Time) { d, exists = s.Describe(id) })

	answer := kmsg.NewDescribeGroupsResponseGroup()
	answer.Group, answer.ErrorCode = id, errorCode(err)
	switch {
	case exists:
		answer.State, answer.ProtocolType, answer.Protocol = d.State.String(), d.ProtocolType, d.Protocol
	case err == nil:
		answer.State = "Dead"
	}
	for _, m := range d.Members {
		answer.Members = append(answer.Members, kmsg.DescribeGroupsResponseGroupMember{
			MemberID: m.ID, ClientID: m.ClientID, ClientHost: m.ClientHost, ProtocolMetadata: m.Metadata, MemberAssignment: m.Assignment,
		})
	}
	return answer
}
