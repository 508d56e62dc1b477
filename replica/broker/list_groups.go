package broker

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/group"
)

func init() { register(kmsg.ListGroups, 0, 5, (*client).listGroups) }

const classicGroupType = "classic"

// listGroups lists this broker's groups. A client asks every broker.
func (c *client) listGroups(req *kmsg.ListGroupsRequest) kmsg.Response {
	var all []group.Summary
	for _, t := range c.groups.currentTerms() {
		err := t.do(func(s *group.Shard, _ time.Time) { all = append(all, s.List()...) })
		if errors.Is(err, kerr.CoordinatorLoadInProgress) {
			return &kmsg.ListGroupsResponse{ErrorCode: errorCode(err)}
		}
	}
	slices.SortFunc(all, func(a, b group.Summary) int { return strings.Compare(a.ID, b.ID) })

	var wanted [len(group.States)]bool
	for _, state := range group.States {
		wanted[state] = passesFilter(state.String(), req.StatesFilter) && passesFilter(classicGroupType, req.TypesFilter)
	}
	resp := kmsg.NewPtrListGroupsResponse()
	for _, g := range all {
		if wanted[g.State] {
			resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{
				Group: g.ID, ProtocolType: g.ProtocolType, GroupState: g.State.String(), GroupType: classicGroupType,
			})
		}
	}
	return resp
}

func passesFilter(name string, filter []string) bool {
	return len(filter) == 0 || slices.ContainsFunc(filter, func(item string) bool { return strings.EqualFold(strings.TrimSpace(item), name) })
}
