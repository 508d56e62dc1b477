package meta

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/config"
)

func TestBadTopicRequestsGetKafkasCodes(t *testing.T) {
	c := newPartition(t, 1)
	create := func(name string, partitions int32, factor int16) Command {
		return CreateTopic{Name: name, ID: TopicID{1}, Partitions: partitions, ReplicationFactor: factor}
	}
	assign := func(replicas ...[]int32) Command { return CreateTopic{Name: "u", Assignment: replicas} }
	c.do(create("a.b", 1, 1))
	c.fence(3)
	for want, commands := range map[*kerr.Error][]Command{
		kerr.TopicAlreadyExists: {create("t", 1, 1)},
		kerr.InvalidTopicException: {
			create("", 1, 1), create("..", 1, 1), create("../x", 1, 1), create("é", 1, 1), create(strings.Repeat("x", 250), 1, 1), create("a_b", 1, 1),
		},
		kerr.InvalidPartitions:        {create("u", 0, 1), create("u", -2, 1), CreatePartitions{Topic: "t", Count: 1}},
		kerr.InvalidReplicationFactor: {create("u", 1, 0), create("u", 1, 4)},
		kerr.PolicyViolation:          {create("u", math.MaxInt32, 1), create("u", 99_999, 1), CreatePartitions{Topic: "t", Count: math.MaxInt32}},
		kerr.InvalidReplicaAssignment: {
			assign([]int32{}), assign([]int32{1, 1}), assign([]int32{9}), assign([]int32{3}), assign([]int32{1}, []int32{1, 2}),
			CreatePartitions{Topic: "t", Count: 3, Assignment: [][]int32{{1, 2, 3}}}, CreatePartitions{Topic: "t", Count: 2, Assignment: [][]int32{{1}}},
		},
		kerr.UnknownTopicOrPartition: {DeleteTopic{Name: "u"}, CreatePartitions{Topic: "u", Count: 2}, AlterConfig{Topic: "u"}},
		kerr.InvalidConfig:           {AlterConfig{Topic: "t", Set: setting(minISRSetting, "0")}, AlterConfig{Broker: 1, Set: setting(minISRSetting, "2")}},
		kerr.InvalidRequest:          {AlterConfig{Broker: 9}, AllocateProducerIDs{Count: -1}},
	} {
		for _, command := range commands {
			c.refused(command, want)
		}
	}
}

func TestValidationAndRepeatsChangeNothing(t *testing.T) {
	c := newCluster(t, "")
	create := CreateTopic{Name: "t", ID: TopicID{1}, Partitions: 1, ReplicationFactor: 1}
	c.do(create)
	before := c.Image
	c.do(create)
	c.do(CreateTopic{Name: "u", Partitions: 1, ReplicationFactor: 1, ValidateOnly: true})
	c.do(CreatePartitions{Topic: "t", Count: 2, ValidateOnly: true})
	c.do(Activate{ClusterID: "second", Defaults: c.Defaults})
	if c.Image != before {
		t.Errorf("%+v", c.Image)
	}
}

func TestSettingsAreSetDeletedAndReplaced(t *testing.T) {
	c := newPartition(t, 2)
	c.do(AlterConfig{Broker: ClusterWide, Set: setting(minISRSetting, "5")})
	c.do(AlterConfig{Topic: "t", Set: []config.Entry{{Name: "b", Value: "1", Origin: "x"}, {Name: "a", Value: "1"}, {Name: "a", Value: "2"}}})
	c.do(AlterConfig{Topic: "t", Delete: []string{"b"}})
	if got := c.Topics["t"]; !slices.Equal(got.Config, append(setting("a", "2"), setting(minISRSetting, "2")...)) || c.MinISR(got) != 2 {
		t.Errorf("%+v", got.Config)
	}
	c.do(AlterConfig{Topic: "t", Replace: true})
	if got := c.Topics["t"]; got.Config != nil || c.MinISR(got) != 3 {
		t.Errorf("%+v, min ISR %d", got.Config, c.MinISR(got))
	}
}

func TestPlacementIsEvenWithinAndAcrossTopics(t *testing.T) {
	for brokers := 1; brokers <= 8; brokers++ {
		for factor := 1; factor <= min(brokers, 4); factor++ {
			for _, partitions := range []int32{1, 2, 3, 7, 24} {
				c := newCluster(t, make([]string, brokers)...)
				for i := range 12 {
					c.do(CreateTopic{Name: fmt.Sprint(i), Partitions: partitions, ReplicationFactor: int16(factor)})
					if leaders, replicas := c.shares(); spread(leaders) > 1 || spread(replicas) > 2 {
						t.Fatalf("%d topics of %d x %d: leaders %v, replicas %v", i+1, partitions, factor, leaders, replicas)
					}
				}
			}
		}
	}
}

func TestReplicasGoToDifferentRacks(t *testing.T) {
	c := newCluster(t, "a", "a", "a", "b", "b", "c")
	c.do(CreateTopic{Name: "t", Partitions: 30, ReplicationFactor: 3})
	for _, p := range c.Topics["t"].Partitions {
		racks := map[string]bool{}
		for _, id := range p.Replicas {
			racks[c.Brokers[id].Rack] = true
		}
		if len(racks) != 3 {
			t.Errorf("replicas %v", p.Replicas)
		}
	}
}

func TestANewBrokerTakesItsShareAndAFencedOneComesLast(t *testing.T) {
	c := newCluster(t, "", "", "")
	c.do(CreateTopic{Name: "t", Partitions: 6, ReplicationFactor: 3})
	c.add(4, "")
	c.do(CreatePartitions{Topic: "t", Count: 8})
	c.do(CreateTopic{Name: "u", Partitions: 8, ReplicationFactor: 3})
	if leaders, replicas := c.shares(); spread(leaders) != 0 || replicas[3] < 8 {
		t.Errorf("leaders %v, replicas %v", leaders, replicas)
	}
	c.fence(4)
	for factor := range int16(2) {
		name := fmt.Sprint(factor)
		c.do(CreateTopic{Name: name, Partitions: 4, ReplicationFactor: 3 + factor})
		for _, p := range c.Topics[name].Partitions {
			if len(p.ISR) != 3 || !slices.Equal(p.ISR, p.Replicas[:3]) {
				t.Errorf("%+v", p)
			}
		}
	}
}
