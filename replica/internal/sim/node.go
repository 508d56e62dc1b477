package sim

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/vfs"
	"github.com/highwater-log/highwater/replica/internal/live"
)

// node is a broker's machine, which outlives its processes.
type node struct {
	*cluster
	id      int32
	disk    *vfs.Mem
	process *process // Nil while the broker is down.

	// trap, if not nil, springs after trapIn more changes to the disk.
	trap   func() error
	trapIn int
	// outOfDescriptors fails whatever opens a file, which is no reason to go offline.
	outOfDescriptors bool
}

// process is one run of a broker. It is wired as replica/broker wires a real one.
type process struct {
	*node
	session
	store    *engine.Store
	manager  *live.Manager
	diallers []*dialler
	accepted []*connection
	watches  []watch // By partition.
	// unreadable is set once a failed disk has refused a read. It may do that, but not lie.
	unreadable bool

	// A process that dies within a file operation runs on until its event ends,
	// on a disk that is no longer the node's, and nobody hears it.
	dead    bool
	paused  bool
	backlog []func()
}

func (n *node) start() {
	if n.process != nil {
		return
	}
	n.tracef("broker %d starts", n.id)
	p := &process{node: n, watches: make([]watch, n.settings.partitions)}
	n.process = p
	n.disk.SetFault(p.springTrap)
	var err error
	if p.store, err = engine.OpenStore("data", engine.StoreOptions{FS: n.disk, NodeID: n.id, Now: n.now, Logger: n.logger()}); err != nil {
		p.check(err)
		return
	}
	p.manager = live.NewManager(live.Options{
		Config: n.settings.brokerConfig(n.id), Store: p.store, Log: n.logger(), Now: n.now,
		NewLeader: func(f *live.Fetcher) { p.diallers = append(p.diallers, &dialler{process: p, fetcher: f}) },
	})
	p.startSession()
	p.startUpkeep()
}

// run does work as the process, if and when it can, and then checks its replicas.
func (p *process) run(work func()) {
	if !p.dead {
		p.backlog = append(p.backlog, work)
		p.catchUp()
	}
}

// catchUp keeps work in order even when a cleaning pass lets later events in.
func (p *process) catchUp() {
	for len(p.backlog) > 0 && !p.paused && !p.dead {
		work := p.backlog[0]
		p.backlog = slices.Delete(p.backlog, 0, 1)
		p.perform(work)
	}
}

func (p *process) perform(work func()) {
	p.summary.Events++
	work()
	for _, d := range p.diallers {
		if !p.dead {
			d.attend()
		}
	}
	if !p.dead {
		p.submitISRChanges()
		p.observe()
	}
}

func (p *process) later(delay time.Duration, work func()) {
	p.after(delay, func() { p.run(work) })
}

// withOutbox sometimes lets other events come between work and its flush, as
// other goroutines can.
func (p *process) withOutbox(work func(*live.Outbox)) {
	var out live.Outbox
	work(&out)
	if p.stormy && p.chance(0.1) {
		p.later(p.between(0, 10*ms), out.Flush)
	} else {
		out.Flush()
	}
}

// check stops a broker whose disk has failed. No other error has an excuse.
func (p *process) check(err error) {
	switch {
	case err == nil, p.dead:
	case injected(err):
		p.tracef("broker %d gives up: %v", p.id, err)
		p.halt()
		if p.stormy && p.chance(0.5) {
			p.cutPower() // Linux may have dropped the pages that it failed to write.
		}
	default:
		p.failf("broker %d fails: %v", p.id, err)
	}
}

func injected(err error) bool { return errors.Is(err, syscall.EIO) || vfs.OutOfDescriptors(err) }

func (n *node) exhaustDescriptors() (undo func()) {
	n.tracef("FAULT broker %d is out of descriptors", n.id)
	n.outOfDescriptors = true
	return func() { n.outOfDescriptors = false }
}

func (p *process) springTrap(op vfs.Op, _ string) error {
	if p.outOfDescriptors && (op == vfs.OpOpen || op == vfs.OpCreate || op == vfs.OpSyncDir) {
		return syscall.EMFILE
	}
	if p.dead || p.trap == nil || op == vfs.OpRead || op == vfs.OpOpen {
		return nil
	}
	if p.trapIn--; p.trapIn > 0 {
		return nil
	}
	spring := p.trap
	p.trap = nil
	return spring()
}

func (p *process) pause() (resume func()) {
	p.tracef("FAULT broker %d pauses", p.id)
	p.paused = true
	return p.resume
}

func (p *process) resume() {
	if !p.paused || p.dead {
		return
	}
	p.tracef("broker %d resumes", p.id)
	p.paused = false
	p.catchUp()
}

// halt closes the logs and exits, without handing leadership over.
func (p *process) halt() {
	p.tracef("broker %d stops", p.id)
	if p.store != nil {
		if err := p.store.Close(max(p.store.CleanEpoch(), p.epoch)); err != nil && !injected(err) {
			p.failf("broker %d cannot close its logs: %v", p.id, err)
		}
	}
	if !p.dead {
		p.exit()
	}
}

// exit ends the process. Its machine is up, so peers hear of it.
func (p *process) exit() {
	p.vanish()
	p.disk = p.disk.Kill()
	for _, conn := range p.accepted {
		conn.Hangup()
	}
	p.controller.probe(p)
}

func (p *process) vanish() {
	p.dead, p.process = true, nil
	if p.supervised {
		p.after(oneOf(p.random, 10*ms, 100*ms, 400*ms, 1200*ms), p.start)
	}
}

func (n *node) kill() {
	if n.process != nil {
		n.tracef("FAULT broker %d is killed", n.id)
		n.process.exit()
	}
}

func (n *node) losePower() {
	n.tracef("FAULT broker %d loses power", n.id)
	if n.process != nil {
		n.process.vanish()
	}
	n.disk = n.disk.Crash(n.Uint64())
	if n.settings.flushMessages != 1 {
		n.noteDamage()
	}
}

func (n *node) wipe() {
	n.kill()
	n.tracef("FAULT broker %d loses its disk", n.id)
	n.disk = vfs.NewMem()
	n.noteDamage()
}

func (n *node) noteDamage() {
	for _, l := range n.ledgers {
		l.noteDamage(n.id)
	}
}

// replica is nil unless the broker is running and has opened the partition.
func (n *node) replica(index int32) *live.Partition {
	if n.process == nil || n.process.manager == nil {
		return nil
	}
	r, _ := n.process.manager.View().Topic(topic).Partition(index)
	return r
}
