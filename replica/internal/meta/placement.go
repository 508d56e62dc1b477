package meta

import (
	"cmp"
	"slices"
)

// tally counts a broker's replicas, and those among them that are preferred leaders.
type tally struct{ replicas, leaders int }

func (t *tally) add(leader bool) {
	t.replicas++
	if leader {
		t.leaders++
	}
}

// site is a broker as placement sees it.
type site struct {
	id             int32
	rack           string
	inactive       int // 1 if it is, so that it sorts last
	topic, cluster tally
}

func (s *site) take(leader bool) int32 {
	s.topic.add(leader)
	s.cluster.add(leader)
	return s.id
}

// place assigns count more partitions of a topic. Evenness within the topic comes first, because
// its partitions are busy together; the cluster's totals break ties, which spreads small topics
// and fills a new broker.
func (im *Image) place(existing []Partition, count, factor int) [][]int32 {
	sites := im.sites(existing)
	assignment := make([][]int32, count)
	leaders := make([]*site, count)
	for i := range assignment {
		leaders[i] = slices.MinFunc(sites, func(a, b *site) int {
			return cmp.Or(a.inactive-b.inactive, a.topic.leaders-b.topic.leaders,
				a.cluster.leaders-b.cluster.leaders, a.cluster.replicas-b.cluster.replicas)
		})
		assignment[i] = append(make([]int32, 0, factor), leaders[i].take(true))
	}
	racks := map[string]int{}
	for i, leader := range leaders {
		clear(racks)
		racks[leader.rack]++
		// Ties go round the brokers from a point that shifts, so that a leader's partitions have
		// different followers and its load scatters when it fails.
		start := (slices.Index(sites, leader) + 1 + i/len(sites)) % len(sites)
		free := slices.DeleteFunc(slices.Concat(sites[start:], sites[:start]), func(s *site) bool { return s == leader })
		for range factor - 1 {
			follower := slices.MinFunc(free, func(a, b *site) int {
				return cmp.Or(a.inactive-b.inactive, racks[a.rack]-racks[b.rack],
					a.topic.replicas-b.topic.replicas, a.cluster.replicas-b.cluster.replicas)
			})
			racks[follower.rack]++
			assignment[i] = append(assignment[i], follower.take(false))
			free = slices.DeleteFunc(free, func(s *site) bool { return s == follower })
		}
	}
	return assignment
}

// sites lists the brokers by id, with their shares of the topic's partitions and of the cluster's.
func (im *Image) sites(topic []Partition) []*site {
	var sites []*site
	byID := map[int32]*site{}
	for _, id := range im.brokerIDs() {
		s := &site{id: id, rack: im.Brokers[id].Rack}
		if !im.Active(id) {
			s.inactive = 1
		}
		sites, byID[id] = append(sites, s), s
	}
	for _, t := range im.Topics {
		for i := range t.Partitions {
			for rank, id := range t.Partitions[i].Replicas {
				byID[id].cluster.add(rank == 0)
			}
		}
	}
	for i := range topic {
		for rank, id := range topic[i].Replicas {
			byID[id].topic.add(rank == 0)
		}
	}
	return sites
}
