package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench"
)

func newChainCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "chain server.properties",
		Short:  "Run one node of the bare chain, as a run with target=chain does",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return bench.ServeChain(cmd.Context(), args[0], slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		},
	}
}
