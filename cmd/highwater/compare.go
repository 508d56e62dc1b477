package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench/report"
)

func newCompareCommand() *cobra.Command {
	var failOn []string
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Compare two runs, configuration by configuration",
		Long: `Compare run B with run A. Each figure of each configuration that they share gets
the ratio B/A, its interval, and a verdict: different, equivalent or inconclusive.

The exit status is 1 if nothing could be compared, if the whole interval of a
figure lies past a --fail-on threshold, or if such a gate could not be judged.
docs/comparing.md has the rules.`,
		Example: `  highwater compare runs/before runs/after
  highwater compare baseline candidate --fail-on 'ack_p99>+10%' --fail-on 'throughput<-5%'`,
		Args: cobra.ExactArgs(2),

		ValidArgsFunction: firstArgs(2, completeFolder),
		RunE: func(cmd *cobra.Command, args []string) error {
			var gates []report.Gate
			for _, text := range failOn {
				gate, err := report.ParseGate(text)
				if err != nil {
					return usageError{fmt.Errorf("--fail-on: %w", err)}
				}
				gates = append(gates, gate)
			}
			comparison, err := report.Compare(args[0], args[1], gates...)
			if err != nil {
				return blameFolder(err)
			}
			return errors.Join(comparison.Terminal(cmd.OutOrStdout()), comparison.Err())
		},
	}
	cmd.Flags().StringArrayVar(&failOn, "fail-on", nil, "fail on this `change`, such as 'ack_p99>+10%'; may be repeated")
	completeFlags(cmd, cobra.NoFileCompletions, "fail-on")
	return cmd
}
