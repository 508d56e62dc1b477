package bench

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/highwater-log/highwater/bench/internal/omb"
	"github.com/highwater-log/highwater/bench/internal/security"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
)

// importOMB reads the OpenMessaging Benchmark's files as the experiment's suite.
func (e *Experiment) importOMB(flags suite.Layer) (suite.Suite, error) {
	o := &e.options
	switch {
	case o.OMBWorkload == "":
		return suite.Suite{}, errors.New("--omb-driver needs --omb-workload")
	case o.Suite != "":
		return suite.Suite{}, fmt.Errorf("--omb-workload takes the place of a suite, and %q is given too", o.Suite)
	}
	imported, err := omb.Read(omb.Request{
		Workload: o.OMBWorkload, Driver: o.OMBDriver, Flags: flags, Search: o.Search, HasClientConfig: o.ClientConfig != "",
	})
	if err != nil {
		return suite.Suite{}, err
	}
	o.Search, e.ombKeys = imported.Search, imported.Keys
	if len(imported.Security) > 0 {
		e.security, err = security.FromEntries(o.OMBDriver, imported.Security)
	}
	return imported.Suite, err
}

// describeOMBKeys lists the keys under their fates, or is empty if there are none.
func describeOMBKeys(keys []result.OMBKey) string {
	var text strings.Builder
	for _, fate := range []result.Fate{result.Honoured, result.Overridden, result.WithoutEffect} {
		heading := strings.ToUpper(string(fate[:1])) + string(fate[1:]) + ":\n"
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, k := range keys {
			if k.Fate != fate {
				continue
			}
			text.WriteString(heading)
			heading = ""
			given := strings.TrimSuffix(k.Name+"="+k.Value, "=")
			if k.Place == "default" {
				given += " (default)"
			}
			fmt.Fprintf(table, "  %s\t%s\n", printable(given), printable(k.Effect))
		}
		_ = table.Flush() // A Builder takes every write.
	}
	if len(keys) > 0 {
		text.WriteString("\n")
	}
	return text.String()
}

// printable keeps a file's text from steering the terminal.
func printable(text string) string {
	quoted := fmt.Sprintf("%q", text)
	return quoted[1 : len(quoted)-1]
}
