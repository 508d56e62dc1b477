package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench/report"
	"github.com/highwater-log/highwater/bench/result"
)

func newReportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report DIR",
		Short: "Rebuild the reports in a run's folder, and print its table",
		Args:  cobra.ExactArgs(1),

		ValidArgsFunction: firstArgs(1, completeFolder),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := report.Build(args[0])
			if err != nil {
				return blameFolder(err)
			}
			return report.Terminal(cmd.OutOrStdout(), run)
		},
	}
}

// blameFolder makes a usage error of a folder that is no run, or one that cannot be read.
func blameFolder(err error) error {
	if errors.Is(err, result.ErrMissing) || errors.Is(err, result.ErrNewer) || errors.Is(err, result.ErrDamaged) {
		return usageError{err}
	}
	return err
}
