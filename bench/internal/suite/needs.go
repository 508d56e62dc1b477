package suite

import (
	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/replica/config"
)

// Resources are what a run needs of a machine, or what a machine has.
type Resources struct {
	Disk, Memory   float64 // bytes
	Descriptors    float64 // of any one process
	PartitionShare float64 // of the brokers' max.partitions
}

// ShapeFits reports whether all but the disk is within the limit.
func (r Resources) ShapeFits(limit Resources) bool {
	return r.Memory <= limit.Memory && r.Descriptors <= limit.Descriptors && r.PartitionShare <= limit.PartitionShare
}

// Rough figures, for estimates only.
const (
	spareDescriptors    = 64
	clientMemoryBytes   = 1 << 20
	replicaMemoryBytes  = 64 << 10
	bufferedRecordBytes = 300 // beside the value
	defaultBufferBytes  = 32 << 20
)

// Needs estimates the most that any trial takes.
func (p *Plan) Needs() Resources {
	most := Resources{Disk: float64(p.Disk())}
	for i := range p.Configs {
		c := &p.Configs[i]
		most.Memory, most.Descriptors = max(most.Memory, c.memory()), max(most.Descriptors, c.descriptors())
		most.PartitionShare = max(most.PartitionShare, c.partitionShare())
	}
	return most
}

func (c *Config) clients() float64 {
	return float64(c.Topics) * float64(c.spec.Producers+c.spec.Subscriptions*c.spec.Consumers)
}

// replicas counts those on this machine.
func (c *Config) replicas() float64 {
	if c.Target.IsRunning() {
		return 0
	}
	return float64(c.Topics * c.Partitions * c.ReplicationFactor)
}

// descriptors are those of the generator or of one broker, whichever has more.
func (c *Config) descriptors() float64 {
	const besideLeaders = 2 // for metadata and a coordinator
	brokers := max(c.Brokers, c.ReplicationFactor)
	connections := c.clients() * float64(min(brokers, c.Partitions)+besideLeaders)
	if c.spec.Client == load.Raw {
		connections = float64(c.Topics*c.Partitions) * float64(c.spec.Producers+c.spec.Subscriptions)
	}
	return spareDescriptors + max(connections, (1.25*c.replicas()+connections)/float64(brokers))
}

// memory supposes that every producer's buffer fills, as it does when the cluster falls behind.
func (c *Config) memory() float64 {
	s := c.spec
	size, buffer, offered := float64(s.RecordSize), float64(s.BufferBytes), float64(s.MaxBytes)
	if buffer == 0 {
		buffer = defaultBufferBytes
	}
	if s.Rate > 0 {
		offered = s.Rate * size * (s.Warmup + s.Duration).Seconds()
	}
	buffered := min(float64(c.Topics*s.Producers)*buffer, offered+float64(s.FillBytes())) / size * (size + bufferedRecordBytes)
	const garbage = 2 // Go's heap grows to twice what is live.
	return garbage*buffered + c.clients()*clientMemoryBytes + c.replicas()*replicaMemoryBytes
}

func (c *Config) partitionShare() float64 {
	if c.Target != Highwater {
		return 0
	}
	broker, _, err := config.NewBroker(c.Broker)
	if err != nil {
		return 0 // The plan has checked them.
	}
	partitions := c.Topics * c.Partitions
	if c.spec.Assignment == load.Group && c.spec.Consumers > 0 {
		partitions += int(broker.Groups.TopicPartitions)
	}
	return float64(partitions) / float64(broker.MaxPartitions)
}
