package main

import (
	"fmt"
	"math"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench"
)

func newSuitesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "suites",
		Short: "List the built-in suites and the question that each answers",
		Args:  cobra.NoArgs,

		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			suites, err := bench.Builtins()
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, s := range suites {
				fmt.Fprintf(table, "%s\t%.0f min\t%s\n", s.Name, math.Ceil(s.Time.Minutes()), s.Question)
			}
			return table.Flush()
		},
	}
}
