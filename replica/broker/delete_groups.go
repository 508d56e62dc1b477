package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.DeleteGroups, 0, 2, (*client).deleteGroups) }

func (c *client) deleteGroups(req *kmsg.DeleteGroupsRequest) kmsg.Response {
	resp := kmsg.NewPtrDeleteGroupsResponse()
	ids := distinct(req.Groups)
	// All are begun before any is awaited, so the request takes one commit timeout at most.
	answers := make([]chan error, len(ids))
	for i, id := range ids {
		answers[i] = make(chan error, 1)
		reply := func(err error) { answers[i] <- err }
		if err := c.groups.do(id, func(s *group.Shard, now time.Time) { s.Delete(id, now, reply) }); err != nil {
			reply(err)
		}
	}
	for i, id := range ids {
		resp.Groups = append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: c.groups.code(id, <-answers[i])})
	}
	return resp
}
