package sim

import (
	"encoding/binary"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

const unregistered = -1

// session is a process's dealings with the controller.
type session struct {
	registration meta.Register
	epoch        int64
	newest       *meta.Image // Received, but perhaps not applied.
	applied      int64
	owed         meta.ReportLogs

	metadataStalled bool
	submitting      bool // An ISR change awaits its answer.
	leaving         bool
}

func (p *process) startSession() {
	p.started++
	p.session = session{
		registration: meta.Register{Broker: p.id, ClusterID: p.store.ClusterID(), CleanEpoch: p.store.CleanEpoch()},
		epoch:        unregistered, newest: meta.Empty(),
	}
	binary.BigEndian.PutUint64(p.registration.Incarnation[:], uint64(p.started))
	p.keepSession()
	p.every(heartbeatPeriod, func() error {
		p.keepSession()
		return nil
	})
}

// ask has the controller run handle, and the process whatever that returns.
func (p *process) ask(handle func() (reply func())) {
	if p.dead {
		return
	}
	p.post(p.id, controllerEnd, func() {
		if p.controller.active() {
			p.tell(handle())
		}
	})
}

func (p *process) tell(news func()) {
	if news != nil {
		p.post(controllerEnd, p.id, func() { p.run(news) })
	}
}

// keepSession repeats every request that still needs an answer.
func (p *process) keepSession() {
	if p.epoch == unregistered {
		p.ask(p.register)
		return
	}
	heartbeat := meta.Heartbeat{Broker: p.id, BrokerEpoch: p.epoch, Applied: p.applied}
	p.ask(func() func() {
		image := p.controller.heartbeat(heartbeat)
		if image.Version == heartbeat.Applied {
			return nil
		}
		return func() { p.receive(image) }
	})
	if report := p.owed; len(report.Logs) > 0 {
		p.ask(func() func() {
			p.controller.commit(report)
			return nil
		})
	}
	if p.leaving {
		p.ask(p.handOver)
	}
}

func (p *process) register() (reply func()) {
	epoch := p.controller.register(p.registration)
	if epoch == unregistered {
		return nil
	}
	return func() {
		if p.epoch == unregistered {
			p.epoch = epoch
			p.receive(p.newest)
		}
	}
}

// shutDown is a controlled stop.
func (p *process) shutDown() {
	p.tracef("broker %d asks to stop", p.id)
	p.leaving = true
	p.keepSession()
	p.later(sessionTimeout, p.halt)
}

func (p *process) handOver() (reply func()) {
	if p.controller.shutDown(meta.Member{ID: p.id, BrokerEpoch: p.epoch}) {
		return p.halt
	}
	return nil
}

func (p *process) receive(image *meta.Image) {
	if image.Version > p.newest.Version {
		p.newest = image
	}
	if image = p.newest; p.metadataStalled || p.epoch == unregistered || image.Version < p.epoch || image.Version <= p.applied {
		return
	}
	if image.Brokers[p.id].Epoch != p.epoch {
		p.tracef("broker %d has been replaced by a late registration", p.id)
		p.halt()
		return
	}
	p.tracef("broker %d applies version %d", p.id, image.Version)
	err := p.store.SetClusterID(image.ClusterID)
	if err == nil {
		err = p.manager.Apply(image, p.epoch)
	}
	if p.check(err); !p.dead {
		p.applied, p.owed = image.Version, image.LogsWanted(p.id, p.manager.LogEnd)
		p.keepSession()
	}
}

// stallMetadata leaves the broker alive in the controller's eyes, but behind.
func (p *process) stallMetadata() (undo func()) {
	p.tracef("FAULT broker %d applies no metadata", p.id)
	p.metadataStalled = true
	return func() { p.metadataStalled = false }
}

// submitISRChanges keeps one request under way. One that times out may still arrive.
func (p *process) submitISRChanges() {
	if p.submitting || len(p.manager.ISRChangesReady()) == 0 {
		return
	}
	<-p.manager.ISRChangesReady()
	request, ok := p.manager.TakeISRChanges()
	if !ok {
		return
	}
	p.tracef("broker %d proposes %+v", p.id, proposals(request.Changes))
	p.submitting = true
	answered := false
	answer := func(outcomes []meta.Outcome) {
		if !answered {
			answered, p.submitting = true, false
			p.manager.ISRChangesAnswered(request, outcomes)
		}
	}
	p.later(requestTimeout, func() { answer(nil) })
	p.ask(func() func() {
		p.controller.alterISR(request, func(outcomes []meta.Outcome) { p.tell(func() { answer(outcomes) }) })
		return nil
	})
}
