package group

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Protocol is a way of sharing out work that a member offers, such as a partition assignor.
type Protocol struct {
	Name     string
	Metadata []byte
}

// Profile is what a member says of itself.
type Profile struct {
	ClientID, ClientHost             string
	SessionTimeout, RebalanceTimeout time.Duration
	Protocols                        []Protocol // Favourite first.
}

func (p *Profile) metadata(protocol string) ([]byte, bool) {
	for _, offered := range p.Protocols {
		if offered.Name == protocol {
			return offered.Metadata, true
		}
	}
	return nil, false
}

func (p *Profile) size() int {
	size := len(p.ClientID) + len(p.ClientHost)
	for _, offered := range p.Protocols {
		size += len(offered.Name) + len(offered.Metadata)
	}
	return size
}

// Join asks for a place in a group's next generation. The shard keeps its slices.
type Join struct {
	Group        string
	Member       string // Empty for a newcomer.
	ProtocolType string
	Profile
	// NeedsID makes a newcomer ask again with an id, so that its retries do not add members.
	NeedsID bool
}

// Joined answers a Join. With MEMBER_ID_REQUIRED, only Member is set.
type Joined struct {
	Member, Leader         string
	Generation             int32
	ProtocolType, Protocol string
	Members                []Member // For the leader only.
}

// Join replies when the next generation begins, or at once if the present one will do.
func (s *Shard) Join(req Join, now time.Time, reply func(Joined, error)) {
	g, err := s.admit(req, now)
	if err != nil {
		reply(Joined{}, err)
		return
	}
	defer s.settle(g, now)
	if req.Member == "" {
		req.Member = fmt.Sprintf("%.100s-%s", req.ClientID, s.host.Unique())
		if req.NeedsID {
			g.invite(req.Member, now.Add(req.SessionTimeout))
			reply(Joined{Member: req.Member}, kerr.MemberIDRequired)
			return
		}
	}
	m := g.byID[req.Member]
	switch {
	case m == nil:
		m = &member{id: req.Member}
		g.enrol(m)
		g.newcomers = true
	case g.isRepeat(m, req):
		m.heardAt(now)
		reply(g.joined(m), nil)
		return
	}
	m.answerJoin(Joined{}, kerr.RebalanceInProgress, now) // An earlier request that it gave up on.
	m.Profile, m.joining = req.Profile, reply
	if g.state == Empty {
		g.protocolType = req.ProtocolType
		g.gather(now, s.cfg.InitialRebalanceDelay)
	}
	g.rebalance(now)
}

// isRepeat recognises a member that missed its answer. The leader of a stable group never is one:
// it joins when it sees reason for a new assignment, such as more partitions.
func (g *group) isRepeat(m *member, req Join) bool {
	return (g.state == CompletingRebalance || (g.state == Stable && m.id != g.leader)) &&
		slices.EqualFunc(m.Protocols, req.Protocols, func(a, b Protocol) bool {
			return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
		})
}

func (g *group) invite(id string, lapses time.Time) {
	if g.invited == nil {
		g.invited = map[string]time.Time{}
	}
	g.invited[id] = lapses
}

// admit finds or makes the group, if req may join it.
func (s *Shard) admit(req Join, now time.Time) (*group, error) {
	if err := s.checkJoin(req); err != nil {
		return nil, err
	}
	if g := s.groups[req.Group]; g != nil {
		return g, s.checkFit(g, req)
	}
	if req.Member != "" {
		return nil, kerr.UnknownMemberID
	}
	if err := s.usage.admitGroup(req.Group); err != nil {
		return nil, err
	}
	g := s.add(&group{id: req.Group, since: now}) // As in Kafka, it stays even if req does not fit.
	return g, s.checkFit(g, req)
}

func (s *Shard) checkJoin(req Join) error {
	switch {
	case req.SessionTimeout < s.cfg.MinSessionTimeout || req.SessionTimeout > s.cfg.MaxSessionTimeout:
		return kerr.InvalidSessionTimeout
	case len(req.Protocols) > maxProtocols || req.size() > maxProtocolBytes:
		return overLimit(kerr.MessageTooLarge, "a member offers at most %d protocols, of %d bytes in all", maxProtocols, maxProtocolBytes)
	case len(req.ProtocolType) > maxNameBytes || slices.ContainsFunc(req.Protocols, func(p Protocol) bool { return len(p.Name) > maxNameBytes }):
		return overLimit(kerr.InvalidRequest, "the name of a protocol has at most %d bytes", maxNameBytes)
	}
	return nil
}

func (s *Shard) checkFit(g *group, req Join) error {
	_, invited := g.invited[req.Member]
	switch m := g.byID[req.Member]; {
	case req.Member == "" && len(g.members)+len(g.invited) >= s.cfg.MaxSize:
		return overLimit(kerr.GroupMaxSizeReached, "group.max.size is %d", s.cfg.MaxSize)
	case req.ProtocolType == "", g.state != Empty && req.ProtocolType != g.protocolType, !slices.ContainsFunc(req.Protocols, g.allSupport):
		return kerr.InconsistentGroupProtocol
	case m != nil:
		return s.usage.admitBytes(req.size() - m.Profile.size())
	case req.Member != "" && !invited:
		return kerr.UnknownMemberID
	}
	return s.usage.admitBytes(memberOverhead + req.size())
}
