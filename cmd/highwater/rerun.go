package main

import (
	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench"
)

func newRerunCommand() *cobra.Command {
	var rerun bench.Rerun
	var options bench.Options
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "rerun DIR",
		Short: "Repeat a run from its folder, or finish an interrupted one",
		Long: `Repeat a run from its folder alone, with the same configurations, seed, order and
payloads, and say how the machine or the binary differs. The result goes to a new
folder. With --resume, the trials that an interrupted run lacks are added to its own.`,
		Example: `  highwater rerun runs/20260101-120000-acks
  highwater rerun runs/20260101-120000-acks --resume`,
		Args: cobra.ExactArgs(1),

		ValidArgsFunction: firstArgs(1, completeFolder),
		RunE: func(cmd *cobra.Command, args []string) error {
			rerun.Dir = args[0]
			experiment, err := bench.PrepareRerun(rerun, options)
			if err == nil {
				err = runExperiment(cmd, experiment, dryRun)
			}
			return blameUsage(err)
		},
	}
	addRunFlags(cmd, &options, &dryRun)
	cmd.Flags().BoolVar(&rerun.Resume, "resume", false, "finish the run in its own folder")
	cmd.Flags().StringArrayVar(&rerun.Remotes, "remote", nil, "the `host:port` of the cluster that the result calls remote-1; repeat it for remote-2")
	return cmd
}
