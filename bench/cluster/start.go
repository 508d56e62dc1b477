package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// Start creates a cluster, or restarts the nodes that are down in one that the
// folder already holds. It returns when every broker knows of all the others.
// If it fails, the nodes that it launched are gone.
func Start(ctx context.Context, spec Spec) (*Cluster, error) {
	if _, _, err := spec.plan(); err != nil { // before the folder is made
		return nil, err
	}
	unlock, err := lockFolder(spec.Dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	_, err = os.Stat(filepath.Join(spec.Dir, layoutFile))
	isNew := errors.Is(err, os.ErrNotExist)

	c, err := prepare(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err = c.prepareNodes(ctx); err == nil {
		err = c.bringUp(ctx)
	}
	if err != nil {
		if isNew {
			err = errors.Join(err, c.layout.discard())
		}
		return nil, err
	}
	return c, nil
}

// lockFolder keeps two starts from launching the same node.
func lockFolder(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		f.Close()
		return nil, fmt.Errorf("another process is starting the cluster in %s: %w", dir, err)
	}
	return func() { f.Close() }, nil
}

// prepare finds the cluster its ports and writes its files.
func prepare(ctx context.Context, spec Spec) (*Cluster, error) {
	l, warnings, err := spec.plan()
	if err != nil {
		return nil, err
	}
	if l.Port == 0 {
		if l.Port, err = freePorts(l); err != nil {
			return nil, err
		}
	}
	c := attach(l, spec.Binary, spec.Detached)
	c.warnings = warnings
	if l.outdated && len(c.processes) > 0 {
		return nil, &SpecError{fmt.Errorf("the cluster in %s is running with other settings; stop it first", spec.Dir)}
	}
	for _, n := range c.Nodes() {
		if n.PID == 0 {
			if err := awaitPorts(ctx, n); err != nil {
				return nil, err
			}
		}
	}
	return c, l.write()
}

// prepareNodes works on all at once, because each may take Java seconds.
func (c *Cluster) prepareNodes(ctx context.Context) error {
	nodes := c.layout.nodes()
	errs := make([]error, len(nodes))
	var preparing sync.WaitGroup
	for i, n := range nodes {
		preparing.Go(func() { errs[i] = c.program.prepare(ctx, n) })
	}
	preparing.Wait()
	return cmp.Or(errs...)
}

// bringUp launches each node that is down, once. It goes on looking while it
// waits, because a node killed a moment ago still seems to be running.
func (c *Cluster) bringUp(ctx context.Context) error {
	launched := make(map[int32]*process)
	launchMissing := func() error {
		for _, n := range c.Nodes() {
			switch p := launched[n.ID]; {
			case n.PID != 0:
			case p != nil:
				return p.exitError()
			default:
				p, err := c.launch(n)
				if err != nil {
					return err
				}
				launched[n.ID] = p
			}
		}
		return nil
	}
	err := launchMissing()
	if err == nil {
		err = c.awaitBrokers(ctx, c.layout.nodes(), launchMissing)
	}
	if err != nil {
		for _, p := range launched {
			err = errors.Join(err, kill(p))
		}
		c.cutLifeline()
	}
	return err
}

func (c *Cluster) launch(n Node) (*process, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.processes[n.ID]
	if previous != nil && !previous.exited() {
		return nil, fmt.Errorf("node %d is already running", n.ID)
	}
	cmd, err := c.program.command(n)
	if err != nil {
		return nil, err
	}
	// Either way the node is outside the terminal's foreground group, so
	// Ctrl-C does not reach it.
	if c.detached {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	} else {
		if c.lifeline == nil {
			if c.lifeline, err = newLifeline(); err != nil {
				return nil, err
			}
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.lifeline.group()}
	}
	gone, err := c.openLink(n)
	if err != nil {
		return nil, fmt.Errorf("starting node %d: %w", n.ID, err)
	}
	p, err := spawn(n, cmd, gone)
	if err != nil {
		gone()
		return nil, fmt.Errorf("starting node %d: %w", n.ID, err)
	}
	if previous != nil {
		c.spent += previous.finalCPU()
	}
	c.processes[n.ID] = p
	return p, nil
}

// discard forgets a cluster that never became ready, so that the folder can be
// tried again in another shape. The nodes' logs stay.
func (l layout) discard() error {
	var errs []error
	for _, n := range l.nodes() {
		errs = append(errs, os.RemoveAll(n.DataDir()))
	}
	return errors.Join(append(errs, os.Remove(filepath.Join(l.Dir, layoutFile)))...)
}
