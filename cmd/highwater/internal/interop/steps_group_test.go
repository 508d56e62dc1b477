//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// groupTimeoutMillis outlasts a sequence, so that no timer decides anything.
	groupTimeoutMillis = 1_800_000
	maxMembers         = 2
)

// A group is what a sequence knows of one.
type group struct {
	name       string
	members    []string
	leader     string
	generation int32
	// awaitsLeader means that a follower's SyncGroup would block.
	awaitsLeader bool
	// shrunk means that a member has left since the generation began.
	shrunk bool
	joins  int
	reads  map[string]string // The topic in each member's last join.
}

func (s *side) group() *group {
	return s.groups[s.prefix+pick(s, "g", "g", "h")]
}

// foundGroups makes the groups that are missing, with an offset that no step
// removes. When a group with no members and no offsets vanishes is up to a timer.
func (s *side) foundGroups() {
	for _, name := range []string{s.prefix + "g", s.prefix + "h"} {
		if s.groups[name] == nil {
			s.groups[name] = &group{name: name, generation: -1, reads: map[string]string{}}
			call[*kmsg.OffsetCommitResponse](s.conn, commitRequest(name, topicPartition{s.prefix + "barrier", 0}))
		}
	}
}

func commitRequest(group string, to topicPartition) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{Version: 8, Group: group, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: to.topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: to.index}},
	}}}
}

func (s *side) groupName() string { return mostly(s, s.group().name, s.prefix+"never") }

// identity is usually that of a member in good standing, or of a client outside an empty group.
func (s *side) identity(g *group) (name, member string, generation int32) {
	generation = -1
	if len(g.members) > 0 {
		member, generation = pick(s, g.members...), g.generation
	}
	return mostly(s, g.name, s.prefix+"never"), mostly(s, member, "", "stranger"), mostly(s, generation, -1, g.generation-1, g.generation+1)
}

func findCoordinator(s *side) {
	name := func() string { return mostly(s, s.groupName(), "") }
	s.tell(versioned(s, &kmsg.FindCoordinatorRequest{CoordinatorKey: name(), CoordinatorKeys: some(s, name)}))
}

// newJoin has metadata that no earlier join had, so it always begins a rebalance.
func (s *side) newJoin(g *group, member string) *kmsg.JoinGroupRequest {
	g.joins++
	req := versioned(s, &kmsg.JoinGroupRequest{
		Group: g.name, MemberID: member, ProtocolType: "consumer",
		SessionTimeoutMillis: groupTimeoutMillis, RebalanceTimeoutMillis: groupTimeoutMillis,
	})
	g.reads[member] = s.prefix + pick(s, "a", "b")
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{g.reads[member]}, UserData: []byte{byte(g.joins)}}
	for _, name := range pick(s, []string{"range"}, []string{"range", "sticky"}) {
		req.Protocols = append(req.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: subscription.AppendTo(nil)})
	}
	return req
}

// joinGroup is a whole rebalance: a member joins or joins again, and so do the others.
func joinGroup(s *side) {
	g, first := s.group(), ""
	size := len(g.members)
	if size == maxMembers || size > 0 && s.oneIn(2) {
		first = pick(s, g.members...)
	} else {
		size++
	}
	others := slices.DeleteFunc(slices.Clone(g.members), func(member string) bool { return member == first })
	req := s.newJoin(g, first)
	if first == "" && req.Version >= 4 {
		ask(s, req, func(resp *kmsg.JoinGroupResponse) { req.MemberID = s.alias(resp.MemberID) })
	}
	joined := func(resp *kmsg.JoinGroupResponse) {
		if s.alias(resp.MemberID); resp.ErrorCode == 0 {
			g.leader, g.generation, g.awaitsLeader, g.shrunk = resp.LeaderID, resp.Generation, true, false
			if !slices.Contains(g.members, resp.MemberID) {
				g.members = append(g.members, resp.MemberID)
			}
		}
	}
	waiting := dial(s.t, s.address)
	s.send(waiting, req)
	if len(others) == 0 {
		hear(s, waiting, req, joined)
		return
	}
	await(s.t, "the rebalance begins", func() bool {
		state := call[*kmsg.DescribeGroupsResponse](s.conn, &kmsg.DescribeGroupsRequest{Groups: []string{g.name}}).Groups[0]
		return state.State == "PreparingRebalance" && len(state.Members) == size
	})
	second := s.newJoin(g, others[0])
	s.send(s.conn, second)
	hear(s, waiting, req, joined)
	hear(s, s.conn, second, joined)
}

// alias gives a member id a name that is the same on both sides, and returns the id.
func (s *side) alias(member string) string {
	if _, known := s.aliases[member]; !known && member != "" {
		s.aliases[member] = fmt.Sprint("member-", len(s.aliases))
	}
	return member
}

func joinGroupWrongly(s *side) {
	g := s.group()
	req := s.newJoin(g, "")
	faults := []func(){
		func() { req.Group = "" },
		func() { req.MemberID = "stranger" },
		func() { req.SessionTimeoutMillis = pick[int32](s, -1, 5999, groupTimeoutMillis+1) },
		func() { req.ProtocolType = "" },
		func() { req.Protocols = nil },
	}
	if len(g.members) > 0 {
		faults = append(faults, func() { req.ProtocolType = "connect" }, func() { req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "other"}} })
	}
	pick(s, faults...)()
	s.tell(req)
}

func syncGroup(s *side) {
	g := s.group()
	req := versioned(s, &kmsg.SyncGroupRequest{
		ProtocolType: mostly(s, new("consumer"), nil, new("connect")), Protocol: mostly(s, new("range"), nil, new("sticky")),
	})
	if req.Group, req.MemberID, req.Generation = s.identity(g); g.awaitsLeader && slices.Contains(g.members, req.MemberID) {
		req.MemberID = g.leader
	}
	for _, member := range g.members {
		if !s.oneIn(5) {
			req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: member, MemberAssignment: []byte(pick(s, "x", "y"))})
		}
	}
	ask(s, req, func(resp *kmsg.SyncGroupResponse) { g.awaitsLeader = g.awaitsLeader && resp.ErrorCode != 0 })
}

func heartbeat(s *side) {
	req := versioned(s, &kmsg.HeartbeatRequest{})
	req.Group, req.MemberID, req.Generation = s.identity(s.group())
	req.Group = mostly(s, req.Group, "")
	s.tell(req)
}

func leaveGroup(s *side) {
	g, req := s.group(), versioned(s, &kmsg.LeaveGroupRequest{})
	req.Group, req.MemberID, _ = s.identity(g)
	req.Members = []kmsg.LeaveGroupRequestMember{{MemberID: req.MemberID}}
	ask(s, req, func(resp *kmsg.LeaveGroupResponse) {
		if resp.ErrorCode == 0 && (req.Version < 3 || resp.Members[0].ErrorCode != kerr.UnknownMemberID.Code) {
			g.members = slices.DeleteFunc(g.members, func(member string) bool { return member == req.MemberID })
			g.shrunk = len(g.members) > 0
		}
	})
}

func commitOffsets(s *side) {
	req := versioned(s, &kmsg.OffsetCommitRequest{RetentionTimeMillis: -1})
	if req.Group, req.MemberID, req.Generation = s.identity(s.group()); s.groups[req.Group] == nil {
		req.Group += fmt.Sprint(s.random.Int()) // The commit may create it.
	}
	for _, name := range s.topics() {
		topic := kmsg.OffsetCommitRequestTopic{Topic: name}
		for _, index := range s.partitions() {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: index, Offset: s.offset(name, index), LeaderEpoch: s.leaderEpoch(),
				Metadata: mostly(s, new(pick(s, "", "note")), nil, new(strings.Repeat("m", 4097))),
			})
		}
		req.Topics = append(req.Topics, topic)
	}
	s.tell(req)
}

func fetchOffsets(s *side) {
	req := versioned(s, &kmsg.OffsetFetchRequest{Group: s.groupName(), RequireStable: s.oneIn(2)})
	if req.Version < 2 || !s.oneIn(3) {
		req.Topics = []kmsg.OffsetFetchRequestTopic{}
		for _, name := range s.topics() {
			req.Topics = append(req.Topics, kmsg.OffsetFetchRequestTopic{Topic: name, Partitions: s.partitions()})
		}
	}
	s.tell(req)
}

func deleteOffsets(s *side) {
	req := versioned(s, &kmsg.OffsetDeleteRequest{Group: mostly(s, s.groupName(), "")})
	if g := s.groups[req.Group]; g != nil && g.shrunk { // See differences.
		return
	}
	for _, name := range s.topics() {
		topic := kmsg.OffsetDeleteRequestTopic{Topic: name}
		for _, index := range s.partitions() {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetDeleteRequestTopicPartition{Partition: index})
		}
		req.Topics = append(req.Topics, topic)
	}
	s.tell(req)
}

func describeGroups(s *side) {
	s.tell(versioned(s, &kmsg.DescribeGroupsRequest{Groups: some(s, s.groupName), IncludeAuthorizedOperations: s.oneIn(2)}))
}

func listGroups(s *side) {
	req := versioned(s, &kmsg.ListGroupsRequest{StatesFilter: pick(s, nil, []string{"Stable"}, []string{"empty", "CompletingRebalance"}, []string{"Asleep"})})
	req.TypesFilter = pick(s, nil, []string{"classic"}, []string{"Consumer"})
	ask(s, req, func(resp *kmsg.ListGroupsResponse) {
		resp.Groups = slices.DeleteFunc(resp.Groups, func(g kmsg.ListGroupsResponseGroup) bool { return s.groups[g.Group] == nil })
	})
}

func deleteGroups(s *side) {
	req := versioned(s, &kmsg.DeleteGroupsRequest{Groups: some(s, s.groupName)})
	ask(s, req, func(resp *kmsg.DeleteGroupsResponse) {
		for _, g := range resp.Groups {
			if g.ErrorCode == 0 {
				delete(s.groups, g.Group)
			}
		}
	})
	s.tell(&kmsg.DescribeGroupsRequest{Groups: req.Groups})
	s.foundGroups()
}
