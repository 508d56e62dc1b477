// Command highwater is a replicated log that speaks Kafka's protocol, and the
// laboratory that measures it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench/cluster"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// A usageError is wrong usage or a bad file, as opposed to a failure.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// The first signal asks for an orderly end, and a later one ends the process.
	// One that follows at once is an echo: timeout(1) sends each signal twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	os.Exit(execute(ctx, newRootCommand()))
}

// execute runs the command line and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// Whatever fails before a command's own code runs is the command line's fault.
	var accepted bool
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(root.ErrOrStderr(), "highwater:", err)
	if !accepted {
		fmt.Fprintf(root.ErrOrStderr(), "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	if errors.As(err, new(usageError)) || errors.As(err, new(*cluster.SpecError)) {
		return exitUsage
	}
	return exitFailure
}
