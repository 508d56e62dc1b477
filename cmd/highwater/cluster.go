package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench/cluster"
)

func newClusterCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Start, stop and inspect a cluster on this machine",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("cluster needs one of start, stop and status")}
		},
	}
	for _, sub := range []*cobra.Command{newClusterStartCommand(&dir), newClusterStopCommand(&dir), newClusterStatusCommand(&dir)} {
		sub.Flags().StringVar(&dir, "dir", "", "the cluster's `folder` (required)")
		completeFlags(sub, completeFolder, "dir")
		sub.ValidArgsFunction = cobra.NoFileCompletions
		sub.Args = cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
			if dir == "" {
				return errors.New("--dir is required: the cluster's folder")
			}
			return nil
		})
		cmd.AddCommand(sub)
	}
	return cmd
}

func newClusterStartCommand(dir *string) *cobra.Command {
	spec := cluster.Spec{Detached: true}
	var sets []string
	cmd := &cobra.Command{
		Use:   "start --dir DIR",
		Short: "Start a cluster, or those of its nodes that are down",
		Long: `Start a cluster on loopback and leave it running. The last line printed is its
bootstrap address.

Node i listens on port+i-1 and keeps its files in DIR/node-i. A folder that already
holds a cluster keeps its shape, settings and data, and the nodes that are down are
restarted. To change its settings, stop it first.`,
		Example: "  highwater cluster start --dir lab --set min.insync.replicas=2",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			spec.Dir = *dir
			if spec.Settings, err = parseSetFlags(sets); err != nil {
				return err
			}
			if existing, err := cluster.Open(spec.Dir); err == nil {
				recorded := existing.Spec()
				unlessGiven(cmd, "brokers", &spec.Brokers, recorded.Brokers)
				unlessGiven(cmd, "controllers", &spec.Controllers, recorded.Controllers)
				unlessGiven(cmd, "port", &spec.Port, recorded.Port)
			}
			c, err := cluster.Start(cmd.Context(), spec)
			if err != nil {
				return err
			}
			printWarnings(cmd, c.Warnings())
			_, err = fmt.Fprintln(cmd.OutOrStdout(), c.Bootstrap()[0])
			return err
		},
	}
	cmd.Flags().IntVar(&spec.Brokers, "brokers", 3, "number of brokers")
	cmd.Flags().IntVar(&spec.Controllers, "controllers", 0, "number of dedicated controllers; with 0, every broker is also a controller")
	cmd.Flags().IntVar(&spec.Port, "port", 9092, "the first broker's port; 0 finds free ports")
	cmd.Flags().StringArrayVar(&sets, "set", nil, "a broker setting for every node, as `name=value`; repeatable")
	completeFlags(cmd, completeSetting(clusterSettingNames), "set")
	return cmd
}

func unlessGiven(cmd *cobra.Command, flag string, target *int, value int) {
	if !cmd.Flags().Changed(flag) {
		*target = value
	}
}

func newClusterStopCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "stop --dir DIR",
		Short: "Stop a cluster cleanly and keep its data",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := cluster.Open(*dir)
			if err != nil {
				return err
			}
			// An interrupt here must not turn a clean stop into a kill.
			return c.Stop(context.WithoutCancel(cmd.Context()))
		},
	}
}

func newClusterStatusCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "status --dir DIR",
		Short: "Show the nodes, and each partition's leader and replicas",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := cluster.Open(*dir)
			if err != nil {
				return err
			}
			return c.WriteStatus(cmd.Context(), cmd.OutOrStdout())
		},
	}
}
