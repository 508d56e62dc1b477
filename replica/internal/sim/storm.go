package sim

import (
	"slices"
	"syscall"
	"time"

	"github.com/highwater-log/highwater/replica/internal/isr"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// A fault strikes a node, and returns what undoes it, if anything has to.
type fault func(*node) (undo func())

var faults = []fault{
	lasting((*node).kill),
	lasting((*node).cutPower),
	lasting(func(n *node) {
		if n.expendable() {
			n.wipe()
		}
	}),
	lasting((*node).blackout),
	lasting((*node).deleteRecords),
	lasting(func(n *node) { n.setTrap(func() error { n.kill(); return nil }) }),
	lasting(func(n *node) { n.setTrap(func() error { n.cutPower(); return nil }) }),
	lasting(func(n *node) { n.setTrap(func() error { return syscall.EIO }) }),
	lasting(func(n *node) { n.controller.restorePreferredLeaders() }),
	onProcess(func(p *process) func() { p.run(p.halt); return nil }),
	onProcess(func(p *process) func() { p.run(p.shutDown); return nil }),
	onProcess((*process).pause),
	(*node).exhaustDescriptors,
	onProcess((*process).stallMetadata),
	func(n *node) func() { return n.sever(n.id, n.peers()...) },
	func(n *node) func() { return n.sever(n.id, append(n.peers(), controllerEnd)...) },
	func(n *node) func() { return n.sever(n.id, controllerEnd) },
	func(n *node) func() { return n.block(n.id, oneOf(n.random, n.peers()...)) },
	func(n *node) func() { return n.block(oneOf(n.random, n.peers()...), n.id) },
	func(n *node) func() { return n.block(n.id, clientEnd) },
	func(n *node) func() { return n.controller.depose() },
	func(n *node) func() { return n.controller.holdISRChanges() },
}

func lasting(strike func(*node)) fault {
	return func(n *node) func() {
		strike(n)
		return nil
	}
}

func onProcess(strike func(*process) (undo func())) fault {
	return func(n *node) func() {
		if n.process == nil {
			return nil
		}
		return strike(n.process)
	}
}

// storm is how a run makes up its faults.
type storm struct {
	// stormy is set while load and faults are made up at random.
	stormy bool
	// mix is only some kinds of fault, so that over many seeds each few meet often.
	mix []fault
	// reckless storms destroy more data than the settings promise to survive.
	reckless bool
	// ambushes is the chance of a fault just as the cluster changes its shape.
	ambushes float64
}

func (c *cluster) startStorm() {
	c.supervised = true
	c.storm = storm{stormy: true, reckless: c.chance(0.3), ambushes: oneOf(c.random, 0, 0.1, 0.25)}
	for range 2 + c.IntN(8) {
		c.mix = append(c.mix, oneOf(c.random, faults...))
	}
	calm := oneOf(c.random, 200*ms, 500*ms, time.Second, 2*time.Second)
	var repeat func()
	repeat = func() {
		if c.stormy {
			c.strike(c.victim())
			c.after(c.between(0, oneOf(c.random, 30*ms, calm, calm)), repeat)
		}
	}
	c.after(c.between(0, calm), repeat)
}

func (c *cluster) strike(n *node) {
	if !c.stormy {
		return
	}
	c.summary.Faults++
	if undo := oneOf(c.random, c.mix...)(n); undo != nil {
		c.after(c.between(20*ms, oneOf(c.random, 400*ms, 1500*ms)), undo)
	}
}

// ambushChange may strike while brokers act on a new image, or catch up after it.
func (c *cluster) ambushChange() {
	if c.stormy && c.chance(c.ambushes/2) {
		c.after(c.between(0, 60*ms), func() { c.strike(c.victim()) })
	}
}

// ambushRequest may strike a replica that a request would add to the ISR, and
// reports whether the request is to be late.
func (c *cluster) ambushRequest(request meta.AlterISR) bool {
	if !c.stormy || !c.chance(2*c.ambushes) {
		return false
	}
	for _, member := range request.Changes[0].ISR {
		if member.BrokerEpoch != isr.Unknown {
			c.after(0, func() { c.strike(c.node(member.ID)) })
		}
	}
	return true
}

func (c *cluster) victim() *node {
	if leader := c.partition(0).Leader; leader != meta.NoLeader && c.chance(0.3) {
		return c.node(leader)
	}
	return oneOf(c.random, c.nodes...)
}

func (n *node) peers() (ids []int32) {
	for _, other := range n.nodes {
		if other != n {
			ids = append(ids, other.id)
		}
	}
	return ids
}

// setTrap strikes within a file operation, perhaps one of a later recovery.
func (n *node) setTrap(spring func() error) {
	n.trap, n.trapIn = spring, 1+n.IntN(30)
}

// expendable keeps most storms just within the promise, where every loss is a bug.
func (n *node) expendable() bool {
	return n.reckless || !slices.ContainsFunc(n.ledgers, func(l *ledger) bool {
		return !slices.Contains(l.damaged, n.id) && len(l.damaged)+1 >= n.settings.minISR
	})
}

func (n *node) cutPower() {
	if n.settings.flushMessages == 1 || n.expendable() {
		n.losePower()
	} else {
		n.kill()
	}
}

func (n *node) blackout() {
	for _, each := range n.nodes {
		each.cutPower()
	}
}

// deleteRecords moves a log start, perhaps into the middle of a batch.
func (n *node) deleteRecords() {
	r, p := n.replica(0), n.process
	if r == nil || !n.settings.deletes() {
		return
	}
	p.run(func() {
		offset := n.Int64N(r.Log().HighWatermark() + 1)
		n.ledgerOf(r).allowDeletion(offset)
		_, err := r.DeleteBefore(offset)
		n.tracef("broker %d is asked to delete t-0 below %d: %v", n.id, offset, err)
	})
}

// heal ends every fault.
func (c *cluster) heal() {
	c.tracef("HEAL")
	c.stormy, c.supervised, c.network = false, true, network{}
	c.controller.activate()
	c.controller.releaseISRChanges()
	for _, n := range c.nodes {
		n.trap, n.outOfDescriptors = nil, false
		n.start()
		n.process.metadataStalled = false
		n.process.resume()
	}
}

// converge heals the cluster, and requires that it recovers by itself.
func (c *cluster) converge() {
	c.heal()
	for _, l := range c.ledgers {
		c.await("a full ISR", l.isWhole)
		c.newProducer(l.index, acksAll, true).send(c.newMessage(0, false))
	}
	c.await("every producer's last answer and equal replicas", func() bool {
		return !slices.ContainsFunc(c.producers, (*producer).busy) && !slices.ContainsFunc(c.ledgers, (*ledger).unsettled)
	})
	for _, l := range c.ledgers {
		l.auditFinally()
	}
}
