package sim

import (
	"fmt"
	"strings"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

// controller stands in for the Raft quorum: one sequence of images, which is
// never lost, and at times nobody to add to it.
type controller struct {
	*cluster
	image    *meta.Image
	liveness *meta.Liveness // Nil while no controller is active.

	holdingISRChanges bool
	heldISRChanges    []func()
}

func startController(c *cluster) *controller {
	k := &controller{cluster: c, image: meta.Empty()}
	k.activate()
	k.fenceSilent()
	return k
}

func (k *controller) active() bool { return k.liveness != nil }

func (k *controller) activate() {
	if !k.active() {
		k.tracef("a controller takes over")
		k.commit(meta.Activate{ClusterID: "simulated"})
		k.liveness = meta.NewLiveness(sessionTimeout, k.now())
	}
}

func (k *controller) depose() (undo func()) {
	k.tracef("FAULT the controller is gone")
	k.liveness = nil
	return k.activate
}

func (k *controller) commit(command meta.Command) meta.Result {
	before := k.image
	after, result := meta.Apply(before, command)
	if after == before {
		return result
	}
	k.image = after
	k.tracef("version %d: %v", after.Version, change{command, after})
	for _, l := range k.ledgers {
		l.follow(after)
	}
	for _, n := range k.nodes {
		if p := n.process; p != nil {
			p.tell(func() { p.receive(after) })
		}
	}
	k.ambushChange()
	return result
}

// propose commits a decision of the controller's own, which the cluster can
// overtake while Raft is at work.
func (k *controller) propose(command meta.Command) {
	if command != nil {
		k.after(k.latency(), func() { k.commit(command) })
	}
}

func (k *controller) fenceSilent() {
	if k.active() {
		k.propose(k.liveness.Expired(k.image, k.now()))
	}
	k.after(sessionTimeout/6, k.fenceSilent)
}

// probe fences a process whose port refuses connections.
func (k *controller) probe(gone *process) {
	if k.settings.fenceOnDisconnect && k.active() && !k.blocked(gone.id, controllerEnd) {
		k.propose(meta.Fence{Brokers: []meta.Member{{ID: gone.id, BrokerEpoch: gone.epoch}}})
	}
}

func (k *controller) register(request meta.Register) (epoch int64) {
	previousGone := k.settings.fenceOnDisconnect && !k.isRegistered(k.node(request.Broker).process)
	if k.liveness.Admit(k.image, request, previousGone, k.now()) != meta.Admitted {
		return unregistered
	}
	result := k.commit(request)
	if err := result.Outcomes[0].Err(); err != nil {
		k.failf("broker %d cannot register: %v", request.Broker, err)
	}
	k.liveness.Heard(k.image, meta.Heartbeat{Broker: request.Broker, BrokerEpoch: result.BrokerEpoch}, k.now())
	return result.BrokerEpoch
}

// isRegistered reports whether p is the process that the image speaks of.
func (k *controller) isRegistered(p *process) bool {
	return p != nil && k.image.Brokers[p.id].Incarnation == p.registration.Incarnation
}

func (k *controller) heartbeat(h meta.Heartbeat) *meta.Image {
	unfence, _ := k.liveness.Heard(k.image, h, k.now())
	k.propose(unfence)
	return k.image
}

func (k *controller) shutDown(broker meta.Member) (complete bool) {
	k.commit(meta.BeginShutdown{Broker: broker.ID, BrokerEpoch: broker.BrokerEpoch})
	if complete = k.liveness.ShutdownComplete(k.image, broker.ID); complete {
		k.commit(meta.Fence{Brokers: []meta.Member{broker}})
	}
	return complete
}

func (k *controller) alterISR(request meta.AlterISR, reply func([]meta.Outcome)) {
	decide := func() { reply(k.commit(request).Outcomes) }
	switch {
	case k.holdingISRChanges:
		k.heldISRChanges = append(k.heldISRChanges, decide)
	case k.ambushRequest(request):
		k.after(k.between(0, 2*requestTimeout), decide)
	default:
		decide()
	}
}

// holdISRChanges keeps requests back, to be decided late and in any order.
func (k *controller) holdISRChanges() (undo func()) {
	k.tracef("FAULT ISR changes are held up")
	k.holdingISRChanges = true
	return k.releaseISRChanges
}

func (k *controller) releaseISRChanges() {
	for _, decide := range k.heldISRChanges {
		k.after(k.latency(), decide)
	}
	k.holdingISRChanges, k.heldISRChanges = false, nil
}

func (k *controller) restorePreferredLeaders() {
	k.commit(meta.ElectLeaders{Partitions: k.image.Misled()})
}

// change prints a command, and the partitions that it leaves.
type change struct {
	command meta.Command
	image   *meta.Image
}

func (c change) String() string {
	var text strings.Builder
	switch command := c.command.(type) {
	case meta.Register:
		fmt.Fprintf(&text, "Register %d, new disk %t, clean epoch %d", command.Broker, command.ClusterID == "", command.CleanEpoch)
	case meta.AlterISR:
		fmt.Fprintf(&text, "AlterISR by %d", command.Broker)
	default:
		text.WriteString(strings.TrimPrefix(fmt.Sprintf("%T %[1]v", command), "meta."))
	}
	if t := c.image.Topics[topic]; t != nil {
		for index, p := range t.Partitions {
			fmt.Fprintf(&text, "\n%11st-%d %+v", "", index, p)
		}
	}
	return text.String()
}

type proposals []meta.ISRChange

func (p proposals) String() string {
	var parts []string
	for _, c := range p {
		parts = append(parts, fmt.Sprintf("t-%d at partition epoch %d: ISR %v, abandoned %v", c.Partition, c.PartitionEpoch, c.ISR, c.Abandoned))
	}
	return strings.Join(parts, "; ")
}
