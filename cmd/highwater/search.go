package main

import (
	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench"
)

func newSearchCommand() *cobra.Command {
	options := bench.Options{Search: true}
	cmd := &cobra.Command{
		Use:   "search [SUITE]",
		Short: "Find the highest rate that holds a latency objective",
		Long: `Find, for each configuration, the highest rate that is achieved and holds the
objective. The answer is a passing rate, confirmed by another trial, and a failing
rate at most 5% above it. The trials are written as a run's folder.

An objective bounds ack_ or e2e_ latency at p50, p99, p999 or max. Without one,
a rate only has to be achieved. SUITE and the other flags are those of "highwater
run", except that the search chooses the rate. docs/search.md has the method.`,
		Example: `  highwater search --slo 'e2e_p99<20ms'
  highwater search --slo 'ack_p99<5ms' --sweep acks=1,all --set record.size=100
  highwater search --slo 'e2e_p99<20ms,e2e_max<1s' --sweep target=highwater,kafka`,
	}
	cmd.Flags().StringArrayVar(&options.SLO, "slo", nil, "the latency `objective`, such as 'e2e_p99<20ms'")
	completeFlags(cmd, cobra.NoFileCompletions, "slo")
	return measuring(cmd, &options)
}
