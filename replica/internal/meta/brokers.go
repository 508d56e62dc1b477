package meta

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Register admits a new process under a node id, fenced. It ends the previous registration
// whatever its state, so ask [Liveness.Admit] first. Repeating it changes nothing.
type Register struct {
	Broker        int32
	Incarnation   [16]byte // random for each start of a process
	ClusterID     string   // as stored on the broker's disk; empty means that the disk is new
	CleanEpoch    int64    // the broker epoch of its last clean shutdown, or -1
	Rack          string
	ClientAddress string
	PeerAddress   string
	Defaults      Defaults
}

func (c Register) apply(d *draft) Result {
	if c.Broker < 0 {
		return only(refuse(kerr.InvalidRequest, "node id %d is negative", c.Broker))
	}
	if o := d.CheckClusterID(c.ClusterID); o.Code != 0 {
		return only(o)
	}
	old, known := d.Brokers[c.Broker]
	if known && old.Incarnation == c.Incarnation {
		return Result{Outcomes: []Outcome{{}}, BrokerEpoch: old.Epoch}
	}
	d.putBroker(Broker{
		ID: c.Broker, Epoch: d.Version, Incarnation: c.Incarnation, Rack: c.Rack,
		ClientAddress: c.ClientAddress, PeerAddress: c.PeerAddress, Defaults: c.Defaults, Fenced: true,
	})
	// Starting fenced ends the old process's leaderships, so no leader epoch spans two processes.
	d.settleAll(func(t *Topic, p *Partition) {
		p.LogEnds = slices.DeleteFunc(slices.Clone(p.LogEnds), func(e LogEnd) bool { return e.Broker == c.Broker })
		if c.ClusterID == "" || c.CleanEpoch != old.Epoch {
			p.doubt(t, c.Broker)
		}
		switch {
		case c.ClusterID == "":
			p.ELR, p.LastKnownELR = without(p.ELR, c.Broker), without(p.LastKnownELR, c.Broker)
			p.Rebuilding = p.among(append(slices.Clip(p.Rebuilding), c.Broker))
		case c.CleanEpoch != old.Epoch && slices.Contains(p.ELR, c.Broker):
			p.ELR, p.LastKnownELR = without(p.ELR, c.Broker), append(slices.Clip(p.LastKnownELR), c.Broker)
		}
	})
	return Result{Outcomes: []Outcome{{}}, BrokerEpoch: d.Version}
}

// CheckClusterID refuses a data folder that another cluster wrote. A new folder has no id.
func (im *Image) CheckClusterID(stored string) Outcome {
	if stored != "" && stored != im.ClusterID {
		return refuse(kerr.InconsistentClusterID, "the data folder belongs to cluster %s, but the controller runs cluster %s", stored, im.ClusterID)
	}
	return Outcome{}
}

// registered returns the broker if epoch is its current one.
func (im *Image) registered(id int32, epoch int64) (Broker, Outcome) {
	b, ok := im.Brokers[id]
	if !ok || b.Epoch != epoch {
		return b, refuse(kerr.StaleBrokerEpoch, "broker %d is not registered at epoch %d", id, epoch)
	}
	return b, Outcome{}
}

// Unfence lets a broker serve, and elects it wherever a partition was waiting for it.
type Unfence struct {
	Broker      int32
	BrokerEpoch int64
}

func (c Unfence) apply(d *draft) Result {
	b, o := d.registered(c.Broker, c.BrokerEpoch)
	if o.Code == 0 && b.Fenced && !b.ShuttingDown {
		b.Fenced = false
		d.putBroker(b)
		d.settleAll(nil)
	}
	return only(o)
}

// Fence takes brokers out of every ISR and elects leaders in their place, all in one batch.
// A broker that has registered again since the given epoch is left alone.
type Fence struct{ Brokers []Member }

func (c Fence) apply(d *draft) Result {
	outcomes := make([]Outcome, len(c.Brokers))
	for i, m := range c.Brokers {
		var b Broker
		if b, outcomes[i] = d.registered(m.ID, m.BrokerEpoch); outcomes[i].Code == 0 && !b.Fenced {
			b.Fenced = true
			d.putBroker(b)
		}
	}
	if d.changed {
		d.settleAll(nil)
	}
	return Result{Outcomes: outcomes}
}

// BeginShutdown moves a broker's leaderships and ISR places away for the rest of its epoch.
// The broker stays reachable for clients until it is fenced.
type BeginShutdown struct {
	Broker      int32
	BrokerEpoch int64
}

func (c BeginShutdown) apply(d *draft) Result {
	b, o := d.registered(c.Broker, c.BrokerEpoch)
	if o.Code == 0 && !b.ShuttingDown {
		b.ShuttingDown, b.ShutdownVersion = true, d.Version
		d.putBroker(b)
		d.settleAll(nil)
	}
	return only(o)
}

// AllocateProducerIDs reserves Count ids from Result.FirstProducerID. None is ever issued twice.
type AllocateProducerIDs struct{ Count int64 }

func (c AllocateProducerIDs) apply(d *draft) Result {
	first := d.NextProducerID
	if c.Count <= 0 || c.Count > math.MaxInt32 || first > math.MaxInt64-c.Count {
		return only(refuse(kerr.InvalidRequest, "cannot allocate %d producer ids", c.Count))
	}
	d.NextProducerID += c.Count
	d.changed = true
	return Result{Outcomes: []Outcome{{}}, FirstProducerID: first}
}
