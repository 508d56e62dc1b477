package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
)

// A process is one run of a node: our child, or adopted from its pid file.
type process struct {
	node   Node
	pid    int
	handle *os.Process // on Linux a pidfd, which cannot come to mean another process

	// Only a child has these.
	reaped   chan struct{}
	state    *os.ProcessState // set before reaped is closed
	logStart int64            // where its output begins in the log file
}

// spawn starts a child, and calls gone once it has exited, before anybody else can tell.
func spawn(n Node, cmd *exec.Cmd, gone func()) (*process, error) {
	log, err := os.OpenFile(n.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logStart, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{node: n, pid: cmd.Process.Pid, handle: cmd.Process, reaped: make(chan struct{}), logStart: logStart}
	go func() {
		_ = cmd.Wait() // the state says how it ended
		p.state = cmd.ProcessState
		gone()
		close(p.reaped)
	}()
	if err := os.WriteFile(n.pidFile(), fmt.Appendln(nil, p.pid), 0o644); err != nil {
		return nil, errors.Join(err, kill(p))
	}
	return p, nil
}

// adopt returns the node's process, or nil if it is down. A pid file outlives
// its process and the number gets reused, so the command line has to agree.
func adopt(n Node, prog program) *process {
	pid := readPID(n)
	if pid <= 0 {
		return nil
	}
	handle, err := os.FindProcess(pid)
	if err != nil {
		return nil
	}
	info := ps.Process{Pid: int32(pid)}
	args, _ := info.CmdlineSlice()
	workDir, _ := info.Cwd()
	if !runs(prog, n, args, workDir) {
		return nil
	}
	return &process{node: n, pid: pid, handle: handle}
}

// readPID returns 0 if the node has no valid pid file.
func readPID(n Node) int {
	text, _ := os.ReadFile(n.pidFile())
	pid, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32)
	if err != nil {
		return 0
	}
	return int(pid)
}

func (p *process) removePIDFile() {
	if readPID(p.node) == p.pid {
		os.Remove(p.node.pidFile())
	}
}

func (p *process) isChild() bool { return p.reaped != nil }

// exited reports whether the process has let go of its ports and files.
func (p *process) exited() bool {
	if p.isChild() {
		select {
		case <-p.reaped:
			return true
		default:
			return false
		}
	}
	if errors.Is(p.handle.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		return true
	}
	// In a container there may be nobody to reap it. Its first thread is a
	// zombie before the last has closed the files.
	info := ps.Process{Pid: int32(p.pid)}
	status, _ := info.Status()
	threads, _ := info.NumThreads()
	return slices.Contains(status, ps.Zombie) && threads <= 1
}

func (p *process) wait(ctx context.Context) error {
	for !p.exited() {
		if err := pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *process) signal(sig syscall.Signal) error {
	if err := p.handle.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signalling node %d (process %d): %w", p.node.ID, p.pid, err)
	}
	return nil
}

// failed reports whether a process that has exited is known to have ended badly.
func (p *process) failed() bool { return p.isChild() && !p.state.Success() }

// diedOf reports whether a child that has exited did so because of sig: before
// it could handle it or, like Java, with the status that a shell would give.
func (p *process) diedOf(sig syscall.Signal) bool {
	status, ok := p.state.Sys().(syscall.WaitStatus)
	return ok && (status.Signaled() && status.Signal() == sig || status.ExitStatus() == 128+int(sig))
}

// exitError describes a process that has exited.
func (p *process) exitError() error {
	if !p.isChild() {
		return fmt.Errorf("node %d exited; %s", p.node.ID, p.logTail())
	}
	return fmt.Errorf("node %d exited (%s); %s", p.node.ID, p.state, p.logTail())
}

// logTail quotes the last lines that the process wrote.
func (p *process) logTail() string {
	const maxBytes, maxLines = 8 << 10, 15
	path := p.node.LogFile()
	f, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer f.Close()
	size, _ := f.Seek(0, io.SeekEnd)
	tail, _ := io.ReadAll(io.NewSectionReader(f, max(p.logStart, size-maxBytes), maxBytes))
	if len(tail) == 0 {
		return "it wrote nothing to " + path
	}
	lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
	return path + " ends:\n  " + strings.Join(lines[max(0, len(lines)-maxLines):], "\n  ")
}

func (p *process) cpu() (time.Duration, error) {
	if p.exited() {
		return p.finalCPU(), nil
	}
	used, err := cpuTime(p.pid)
	if err == nil {
		return used, nil
	}
	// It is probably between exiting and being noticed.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if p.wait(ctx) != nil {
		return 0, err
	}
	return p.finalCPU(), nil
}

// finalCPU returns the time used by a process that has exited, which only its
// parent learns.
func (p *process) finalCPU() time.Duration {
	if !p.isChild() {
		return 0
	}
	return p.state.UserTime() + p.state.SystemTime()
}
