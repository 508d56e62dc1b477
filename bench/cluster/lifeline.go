package cluster

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// A lifeline ties a process group to this process. The group's leader is a shell
// that reads a pipe from us and kills the group when the pipe closes, as it does
// however we die. That needs nothing of the nodes, so it ends paused ones too.
type lifeline struct {
	shell *exec.Cmd
	pipe  io.Closer
}

func newLifeline() (*lifeline, error) {
	// A group with a paused member gets SIGHUP when its parent dies.
	shell := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -KILL 0")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the shell that ends the nodes with this process: %w", err)
	}
	return &lifeline{shell, pipe}, nil
}

func (l *lifeline) group() int { return l.shell.Process.Pid }

// cut kills the group.
func (l *lifeline) cut() {
	l.pipe.Close()
	_ = l.shell.Wait() // it always ends by its own SIGKILL
}
