package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/highwater-log/highwater/bench"
	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/replica/config"
)

func completeFlags(cmd *cobra.Command, complete cobra.CompletionFunc, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete)) // It fails only for a flag that does not exist.
	}
}

// firstArgs offers nothing once a command has all its arguments.
func firstArgs(count int, complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= count {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

var completeFolder = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// completeSuite leaves the shell to offer files where no built-in suite matches.
func completeSuite(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	suites, err := bench.Builtins()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	for _, s := range suites {
		if strings.HasPrefix(s.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(s.Name, s.Question))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// completeSetting completes the name in name=value, and leaves the cursor at the value.
func completeSetting(names func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (matches []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, name := range names() {
			if strings.HasPrefix(name, typed) {
				matches = append(matches, name+"=")
			}
		}
		return matches, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
	}
}

func clusterSettingNames() []string {
	return slices.DeleteFunc(config.BrokerNames(), cluster.IsReserved)
}
