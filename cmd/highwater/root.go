package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/replica/config"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "highwater",
		Short:         "A replicated log that speaks Kafka's protocol, and the laboratory that measures it",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRunCommand(), newRerunCommand(),
		newSearchCommand(),
		newSuitesCommand(),
		newCompareCommand(),
		newReportCommand(),
		newClusterCommand(),
		newBrokerCommand(), newChainCommand(),
		newDumpCommand(),
		newVersionCommand(),
	)
	return root
}

// parseSetFlags reads the values of --set.
func parseSetFlags(flags []string) ([]config.Entry, error) {
	entries := make([]config.Entry, len(flags))
	for i, kv := range flags {
		var err error
		if entries[i], err = config.ParseEntry(kv, "--set"); err != nil {
			return nil, usageError{err}
		}
	}
	return entries, nil
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, w := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", w)
	}
}
