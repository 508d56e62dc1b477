package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/replica/broker"
	"github.com/highwater-log/highwater/replica/config"
)

func newBrokerCommand() *cobra.Command {
	var sets []string
	cmd := &cobra.Command{
		Use:   "broker server.properties",
		Short: "Run one node in the foreground",
		Long: `Run one node, with the settings in a properties file (see docs/settings.md).

On SIGTERM or SIGINT it hands its partitions to other brokers, closes its logs and
exits. SIGUSR1 skips the handover, for when the whole cluster is stopping.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			overrides, err := parseSetFlags(sets)
			if err != nil {
				return err
			}
			entries, err := config.ReadFile(args[0])
			if err != nil {
				return usageError{err}
			}
			cfg, warnings, err := config.NewBroker(append(entries, overrides...))
			if err != nil {
				return usageError{err}
			}
			printWarnings(cmd, warnings)
			return broker.Run(withHaltSignal(cmd.Context()), cfg, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		},
	}
	cmd.Flags().StringArrayVar(&sets, "set", nil, "a setting that overrides the file, as `name=value`; repeatable")
	completeFlags(cmd, completeSetting(config.BrokerNames), "set")
	return cmd
}

func withHaltSignal(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	halt := make(chan os.Signal, 1)
	signal.Notify(halt, syscall.SIGUSR1)
	go func() {
		<-halt
		cancel(broker.ErrHalt)
	}()
	return ctx
}
