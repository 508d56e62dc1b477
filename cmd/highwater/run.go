package main

import (
	"errors"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench"
	"github.com/highwater-log/highwater/bench/report"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [SUITE]",
		Short: "Measure a suite of configurations",
		Long: `Measure a suite of configurations, print a table, and write the run's folder.

SUITE is a built-in name (see "highwater suites") or a YAML file. Without one,
--set, --sweep and --fault describe the run; without those, the suite is acks.
A flag overrides the suite. Broker, topic and client settings have Kafka's
names, and any setting can be swept: docs/suites.md lists them.`,
		Example: `  highwater run
  highwater run acks --set duration=5s --set client=raw
  highwater run --sweep acks=1,all --sweep batch.size=16KiB,256KiB
  highwater run --sweep acks=1,all --set rate=5k --fault '2s: kill leader'
  highwater run --sweep target=highwater,kafka --set client=raw
  highwater run --sweep target=highwater,localhost:9092 --set rate=20k
  highwater run --omb-workload workloads/simple.yaml --omb-driver kafka.yaml --dry-run`,
	}
	return measuring(cmd, &bench.Options{})
}

// measuring completes a command that takes a suite and flags, and runs them.
func measuring(cmd *cobra.Command, options *bench.Options) *cobra.Command {
	var dryRun bool
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.Suite = args[0]
		}
		experiment, err := bench.Prepare(*options)
		if err == nil {
			err = runExperiment(cmd, experiment, dryRun)
		}
		return blameUsage(err)
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Set, "set", nil, "give a setting a value, as `name=value`")
	flags.StringArrayVar(&options.Sweep, "sweep", nil, "try each of a setting's values, as `name=a,b,c`")
	flags.StringArrayVar(&options.Faults, "fault", nil, "add a `fault` to the schedule, such as '2s: kill leader' (see docs/faults.md)")
	flags.StringArrayVar(&options.Parts, "part", nil, "run only the suite's part of this `name`; repeat it for several")
	flags.StringVar(&options.OMBWorkload, "omb-workload", "", "take this workload `file` of the OpenMessaging Benchmark as the suite")
	flags.StringVar(&options.OMBDriver, "omb-driver", "", "take topic and client settings from this OMB driver `file`")
	addRunFlags(cmd, options, &dryRun)
	cmd.ValidArgsFunction = firstArgs(1, completeSuite)
	completeFlags(cmd, completeSetting(bench.SettingNames), "set", "sweep")
	completeFlags(cmd, cobra.NoFileCompletions, "fault", "part")
	return cmd
}

// addRunFlags adds the flags that say how to run, whatever is measured.
func addRunFlags(cmd *cobra.Command, options *bench.Options, dryRun *bool) {
	flags := cmd.Flags()
	flags.StringVar(&options.Out, "out", "", "write the result to this new `folder` (default: one under runs/)")
	flags.StringVar(&options.Data, "data", "", "keep the brokers' logs under this `folder` (default: a temporary one on a disk)")
	flags.StringVar(&options.ClientConfig, "client-config", "", "reach a running cluster with the TLS and SASL settings in this properties `file`")
	flags.BoolVar(&options.Profile, "profile", false, "take CPU profiles, in an extra trial of each configuration")
	flags.BoolVar(dryRun, "dry-run", false, "print the plan, its time and its disk, and start nothing")
	completeFlags(cmd, completeFolder, "out", "data")
}

// blameUsage gives a mistake in what was asked for its own exit status.
func blameUsage(err error) error {
	if errors.As(err, new(bench.InputError)) {
		return usageError{err}
	}
	return err
}

func runExperiment(cmd *cobra.Command, experiment *bench.Experiment, dryRun bool) error {
	printWarnings(cmd, experiment.Warnings())
	out := cmd.OutOrStdout()
	if dryRun {
		return experiment.Describe(out)
	}
	// Neither a closed pipe nor a closed terminal may skip the cleaning up.
	signal.Ignore(syscall.SIGPIPE)
	ctx := cmd.Context()
	if !signal.Ignored(syscall.SIGHUP) {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	outcome, err := experiment.Run(ctx, cmd.ErrOrStderr())
	if outcome == nil {
		return err
	}
	fmt.Fprintln(out)
	err = errors.Join(err, report.Terminal(out, outcome.Run))
	fmt.Fprintln(out, "\nResult:", outcome.Dir)
	if invalid := outcome.Invalid(); invalid > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d trials are invalid", invalid, len(outcome.Trials)))
	}
	return err
}
