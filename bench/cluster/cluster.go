// Package cluster starts, stops and faults a cluster of local processes, of
// highwater or of Apache Kafka.
//
// A cluster lives in one folder:
//
//	cluster.json              its shape and settings
//	node-1/server.properties
//	node-1/server.log
//	node-1/pid
//	node-1/data/
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/highwater-log/highwater/bench/internal/link"
)

// stopTimeout bounds a clean stop, which syncs every log.
const stopTimeout = time.Minute

// A Cluster is the nodes of one folder. Its methods may be called concurrently.
type Cluster struct {
	layout   layout
	binary   string
	program  program
	detached bool
	warnings []string
	network  link.Network // unused without Spec.Links

	mu        sync.Mutex
	processes map[int32]*process // each node's latest, which may have exited
	spent     time.Duration      // CPU time of the processes before those
	lifeline  *lifeline          // nil if detached, and while no node was launched
}

// Open finds the cluster that was started in dir. Nodes that it restarts are
// detached.
func Open(dir string) (*Cluster, error) {
	l, err := readLayout(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, &SpecError{fmt.Errorf("%s holds no cluster: it has no %s", dir, layoutFile)}
	}
	if err != nil {
		return nil, err
	}
	return attach(l, "", true), nil
}

// attach adopts whichever of the layout's nodes are running.
func attach(l layout, binary string, detached bool) *Cluster {
	c := &Cluster{layout: l, binary: binary, program: l.program(binary), detached: detached, processes: make(map[int32]*process)}
	for _, n := range l.nodes() {
		if p := adopt(n, c.program); p != nil {
			c.processes[n.ID] = p
		}
	}
	return c
}

// Warnings returns what Start had to say about the settings.
func (c *Cluster) Warnings() []string { return c.warnings }

// Bootstrap returns the brokers' client addresses.
func (c *Cluster) Bootstrap() []string {
	var addresses []string
	for _, n := range c.layout.nodes()[:c.layout.Brokers] {
		addresses = append(addresses, n.ClientAddress)
	}
	return addresses
}

// Nodes returns the nodes as they are now, in the order of their ids.
func (c *Cluster) Nodes() []Node {
	nodes := c.layout.nodes()
	for i, n := range nodes {
		if p := c.running(n.ID); p != nil {
			nodes[i].PID = p.pid
		}
	}
	return nodes
}

func (c *Cluster) latest(id int32) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.processes[id]
}

func (c *Cluster) running(id int32) *process {
	if p := c.latest(id); p != nil && !p.exited() {
		return p
	}
	return nil
}

// CPU returns the processor time that the nodes have used. It includes the
// processes that this Cluster launched and that have exited since.
func (c *Cluster) CPU() (time.Duration, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	total := c.spent
	for id, p := range c.processes {
		used, err := p.cpu()
		if err != nil {
			return 0, fmt.Errorf("CPU time of node %d: %w", id, err)
		}
		total += used
	}
	return total, nil
}

// Memory returns the bytes that the running nodes hold outside the page cache.
func (c *Cluster) Memory() (uint64, error) {
	var total uint64
	for _, p := range c.allRunning() {
		used, err := privateMemory(p.pid)
		if err != nil {
			return 0, fmt.Errorf("memory of node %d: %w", p.node.ID, err)
		}
		total += used
	}
	return total, nil
}

// Signal sends a signal to a node, such as SIGSTOP to pause it.
func (c *Cluster) Signal(id int32, sig syscall.Signal) error {
	p := c.running(id)
	if p == nil {
		return errNotRunning(id)
	}
	return p.signal(sig)
}

// StopNode lets a node hand over its partitions and close its logs. If ctx ends
// first, the node is killed.
func (c *Cluster) StopNode(ctx context.Context, id int32) error {
	p := c.running(id)
	if p == nil {
		return errNotRunning(id)
	}
	return stop(ctx, syscall.SIGTERM, p)
}

func errNotRunning(id int32) error { return fmt.Errorf("node %d is not running", id) }

// RestartNode launches a node that is down, with its data or, if that was
// deleted, as a new one. It does not wait for the node to serve, which may need
// others that are down too: see AwaitReady.
func (c *Cluster) RestartNode(id int32) error {
	nodes := c.layout.nodes()
	if id < 1 || int(id) > len(nodes) {
		return fmt.Errorf("there is no node %d", id)
	}
	if err := c.program.prepare(context.Background(), nodes[id-1]); err != nil {
		return err
	}
	_, err := c.launch(nodes[id-1])
	return err
}

// Stop stops every node cleanly and leaves the data. Nodes that are still
// running when ctx ends are killed.
func (c *Cluster) Stop(ctx context.Context) error {
	defer c.cutLifeline()
	return c.program.halt(ctx, c.allRunning())
}

// Kill kills every node and waits until they are gone.
func (c *Cluster) Kill() error {
	defer c.cutLifeline()
	return kill(c.allRunning()...)
}

func (c *Cluster) allRunning() []*process {
	var all []*process
	for _, n := range c.layout.nodes() {
		all = append(all, c.running(n.ID))
	}
	return slices.DeleteFunc(all, func(p *process) bool { return p == nil })
}

func (c *Cluster) cutLifeline() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifeline != nil {
		c.lifeline.cut()
		c.lifeline = nil
	}
}

func stop(ctx context.Context, sig syscall.Signal, processes ...*process) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	var errs []error
	for _, p := range processes {
		errs = append(errs, p.signal(sig), p.signal(syscall.SIGCONT)) // it may be paused
	}
	for _, p := range processes {
		if err := p.wait(ctx); err != nil {
			errs = append(errs, fmt.Errorf("node %d was killed before it had stopped cleanly: %w", p.node.ID, err), kill(p))
		} else if p.failed() && !p.diedOf(sig) {
			errs = append(errs, p.exitError())
		}
		p.removePIDFile()
	}
	return errors.Join(errs...)
}

func kill(processes ...*process) error {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	var errs []error
	for _, p := range processes {
		errs = append(errs, p.signal(syscall.SIGKILL))
	}
	for _, p := range processes {
		if err := p.wait(ctx); err != nil {
			errs = append(errs, fmt.Errorf("node %d (process %d) outlived SIGKILL: %w", p.node.ID, p.pid, err))
			continue
		}
		p.removePIDFile()
	}
	return errors.Join(errs...)
}
