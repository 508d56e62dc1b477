package main

import (
	"context"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/cluster"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"highwater": main})
}

// TestScripts runs the command line as a user would, with real nodes.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Defer(func() { // after a failure
				if c, err := cluster.Open(env.WorkDir + "/lab"); err == nil {
					_ = c.Kill()
				}
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "crash": scriptCrash, "produce": scriptProduce,
		},
	})
}

// exits STATUS ARGS...: highwater ends with this exit status.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec("highwater", args[1:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("got %s, want %s", got, args[0])
	}
}

// crash PIDFILE: kill -9.
func scriptCrash(ts *testscript.TestScript, _ bool, args []string) {
	pid, err := strconv.Atoi(strings.TrimSpace(ts.ReadFile(args[0])))
	ts.Check(err)
	p, err := os.FindProcess(pid)
	ts.Check(err)
	ts.Check(p.Signal(syscall.SIGKILL))
}

// produce ADDRESSFILE TOPIC VALUE: one record is acknowledged, with acks=all.
func scriptProduce(ts *testscript.TestScript, _ bool, args []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.TrimSpace(ts.ReadFile(args[0]))),
		kgo.AllowAutoTopicCreation(), kgo.MetadataMinAge(20*time.Millisecond), kgo.UnknownTopicRetries(-1))
	ts.Check(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	ts.Check(client.ProduceSync(ctx, &kgo.Record{Topic: args[1], Value: []byte(args[2])}).FirstErr())
}
