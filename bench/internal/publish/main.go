// Command publish keeps results/, one current run of each built-in suite, and
// writes from it BENCHMARKS.md, its charts and the README's figures. It works
// in the current folder, which is the top of the repository.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const usage = `usage:
  publish measure BINARY [SUITE]...   run these built-in suites, or all, and publish each that succeeds
  publish add DIR                     publish a finished run of a built-in suite, even with invalid trials
  publish pages                       only write the pages`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if err := execute(ctx, ".", os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "publish:", err)
		os.Exit(1)
	}
}

func execute(ctx context.Context, repo repository, args []string) error {
	switch {
	case len(args) >= 2 && args[0] == "measure":
		return repo.measure(ctx, args[1], args[2:])
	case len(args) == 2 && args[0] == "add":
		return repo.publish(args[1])
	case len(args) == 1 && args[0] == "pages":
		return repo.writePages()
	}
	return errors.New(usage)
}
