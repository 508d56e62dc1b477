package group

// Summary is a line in a list of groups.
type Summary struct {
	ID, ProtocolType string
	State            State
}

// Description is a group in full. Only a stable one has a protocol and metadata.
// During a rebalance, members show their last assignment, as in Kafka.
type Description struct {
	Summary
	Protocol string
	Members  []Member
}

// Member describes a member. Its slices never change, and must not be changed.
type Member struct {
	ID, ClientID, ClientHost string
	Metadata, Assignment     []byte
}

// List returns every group, by id.
func (s *Shard) List() (list []Summary) {
	for _, g := range s.sortedGroups() {
		list = append(list, g.summary())
	}
	return list
}

// Describe reports false if there is no such group.
func (s *Shard) Describe(id string) (Description, bool) {
	g := s.groups[id]
	if g == nil {
		return Description{}, false
	}
	d := Description{g.summary(), g.protocol, g.describeMembers()}
	if g.state != Stable {
		d.Protocol = ""
		for i := range d.Members {
			d.Members[i].Metadata = nil
		}
	}
	return d, true
}

func (g *group) summary() Summary { return Summary{g.id, g.protocolType, g.state} }

func (g *group) describeMembers() []Member {
	members := make([]Member, len(g.members))
	for i, m := range g.members {
		metadata, _ := m.metadata(g.protocol)
		members[i] = Member{m.id, m.ClientID, m.ClientHost, metadata, m.assignment}
	}
	return members
}
