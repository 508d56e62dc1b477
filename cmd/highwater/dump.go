package main

import (
	"bufio"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/engine"
)

func newDumpCommand() *cobra.Command {
	var records bool
	cmd := &cobra.Command{
		Use:   "dump FILE|DIR",
		Short: "Print and verify segments and indexes",
		Long:  "Print and verify a segment, an index, or a folder of them. Nothing is changed. The exit status is 1 if anything is damaged.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Stat(args[0]); err != nil {
				return usageError{err}
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			err := engine.Dump(out, args[0], records)
			return errors.Join(err, out.Flush())
		},
	}
	cmd.Flags().BoolVar(&records, "records", false, "print every record too")
	return cmd
}
