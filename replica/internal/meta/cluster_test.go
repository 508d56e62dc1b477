package meta

import (
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/config"
)

// cluster drives an image by hand. Most tests have one partition, t-0.
type cluster struct {
	testing.TB
	*Image
	starts uint8
}

type disk int

const (
	clean disk = iota
	crashed
	wiped
)

// newCluster starts one broker for each rack, numbered from 1.
func newCluster(tb testing.TB, racks ...string) *cluster {
	c := &cluster{TB: tb, Image: Empty()}
	c.do(Activate{ClusterID: "c", Defaults: Defaults{MinInsyncReplicas: 1, MaxPartitions: 100_000}})
	for i, rack := range racks {
		c.add(int32(i+1), rack)
	}
	return c
}

// newPartition starts brokers 1, 2 and 3, and t-0 on them in that order.
func newPartition(tb testing.TB, minISR int) *cluster {
	c := newCluster(tb, "", "", "")
	c.do(CreateTopic{Name: "t", Assignment: [][]int32{{1, 2, 3}}, Config: setting(minISRSetting, strconv.Itoa(minISR))})
	return c
}

func setting(name, value string) []config.Entry { return []config.Entry{{Name: name, Value: value}} }

func (c *cluster) try(command Command) (result Result) {
	c.Image, result = Apply(c.Image, command)
	return result
}

func (c *cluster) do(command Command) Result {
	c.Helper()
	result := c.try(command)
	for _, o := range result.Outcomes {
		if o.Code != 0 {
			c.Fatalf("%+v: %v", command, o.Err())
		}
	}
	return result
}

func (c *cluster) refused(command Command, want *kerr.Error) {
	c.Helper()
	before := c.Image
	if o := c.try(command).Outcomes[0]; o.Code != want.Code || o.Message == "" || c.Image != before {
		c.Errorf("%+v: got %v, want %s and no change", command, o.Err(), want.Message)
	}
}

func (c *cluster) add(id int32, rack string) {
	c.do(Register{Broker: id, Rack: rack})
	c.unfence(id)
}

func (c *cluster) member(id int32) Member { return Member{ID: id, BrokerEpoch: c.Brokers[id].Epoch} }

func (c *cluster) unfence(id int32) { c.do(Unfence{Broker: id, BrokerEpoch: c.Brokers[id].Epoch}) }

func (c *cluster) members(ids []int32) (members []Member) {
	for _, id := range ids {
		members = append(members, c.member(id))
	}
	return members
}

func (c *cluster) fence(ids ...int32) { c.do(Fence{Brokers: c.members(ids)}) }

func (c *cluster) registration(id int32, d disk) Register {
	c.starts++
	r := Register{Broker: id, Incarnation: [16]byte{c.starts}, ClusterID: "c", CleanEpoch: -1}
	switch d {
	case clean:
		r.CleanEpoch = c.Brokers[id].Epoch
	case wiped:
		r.ClusterID = ""
	case crashed:
	}
	return r
}

func (c *cluster) restart(id int32, d disk) {
	c.do(c.registration(id, d))
	c.unfence(id)
}

func (c *cluster) report(id, lastEpoch int32, end int64) {
	c.do(c.LogsWanted(id, func(string, int32) (int32, int64) { return lastEpoch, end }))
}

func (c *cluster) partition() Partition { return c.Topics["t"].Partitions[0] }

func (c *cluster) proposal(isr ...int32) AlterISR {
	p := c.partition()
	change := ISRChange{Topic: "t", LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, ISR: c.members(isr)}
	return AlterISR{Broker: p.Leader, BrokerEpoch: c.Brokers[p.Leader].Epoch, Changes: []ISRChange{change}}
}

func (c *cluster) expect(leader int32, unclean bool) {
	c.Helper()
	if p := c.partition(); p.Leader != leader || p.Unclean != unclean {
		c.Fatalf("want leader %d with unclean=%v, got %+v", leader, unclean, p)
	}
}

// shares counts each broker's leaderships and replicas, by id.
func (c *cluster) shares() (leaders, replicas []int) {
	leaders, replicas = make([]int, len(c.Brokers)), make([]int, len(c.Brokers))
	for _, t := range c.Topics {
		for _, p := range t.Partitions {
			leaders[p.Leader-1]++
			for _, id := range p.Replicas {
				replicas[id-1]++
			}
		}
	}
	return leaders, replicas
}

func spread(counts []int) int { return slices.Max(counts) - slices.Min(counts) }
