package cluster

import (
	"context"
	"os/exec"
	"syscall"
)

// chain is the bare chain, which highwater's binary runs from the same files.
type chain struct{ highwater }

func (c chain) command(n Node) (*exec.Cmd, error) { return c.subcommand("chain", n) }

func (chain) configFiles(args []string) []string { return argumentsOf("chain", args) }

func (chain) halt(ctx context.Context, processes []*process) error {
	return stop(ctx, syscall.SIGTERM, processes...)
}
