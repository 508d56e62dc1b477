package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/highwater-log/highwater/replica/config"
)

func fakeKafkaHome(t *testing.T, home string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Join(home, "libs"), 0o755))
	for _, jar := range []string{"kafka-clients-4.1.2.jar", "kafka_2.13-4.1.2-sources.jar", "kafka_2.13-4.1.2.jar"} {
		check(t, os.WriteFile(filepath.Join(home, "libs", jar), nil, 0o644))
	}
	return home
}

func TestKafkaIsFoundOrTheErrorSaysHowToGetIt(t *testing.T) {
	checkout, javaHome := t.TempDir(), t.TempDir()
	t.Setenv("JAVA_HOME", javaHome)
	t.Setenv("KAFKA_HOME", checkout)
	_, err := FindKafka(t.Context())
	wantError(t, err, "make kafka")

	t.Setenv("KAFKA_HOME", "")
	t.Chdir(filepath.Dir(fakeKafkaHome(t, filepath.Join(checkout, fetchedKafka))))
	_, err = FindKafka(t.Context())
	wantError(t, err, "needs Java")

	check(t, os.Mkdir(filepath.Join(javaHome, "bin"), 0o755))
	check(t, os.WriteFile(java(), []byte("#!/bin/sh\necho openjdk 21.0.1\necho more\n"), 0o755))
	found, err := FindKafka(t.Context())
	if err != nil || found.Version != "4.1.2" || found.Java != "openjdk 21.0.1" {
		t.Errorf("found %+v: %v", found, err)
	}
}

func TestKafkaIsRefusedSettingsThatItWouldIgnore(t *testing.T) {
	spec := Spec{Dir: t.TempDir(), Brokers: 1, KafkaHome: fakeKafkaHome(t, t.TempDir())}
	for name, want := range map[string]string{metricsSetting: "highwater's alone", "log.segment.byte": "log.segment.bytes"} {
		spec.Settings = set(name, "1")
		_, _, err := spec.plan()
		wantError(t, err, want)
	}
}

func TestKafkaNodesStartStopAndReturnWiped(t *testing.T) {
	if os.Getenv("KAFKA_HOME") == "" {
		t.Skip("KAFKA_HOME is not set")
	}
	found, err := FindKafka(t.Context())
	check(t, err)
	c := start(t, Spec{Dir: filepath.Join(t.TempDir(), "a ü"), KafkaHome: found.Home, Brokers: 1, Settings: []config.Entry{
		{Name: "log.segment.bytes", Value: "2MiB"}, {Name: "num.io.threads", Value: "2"},
	}})
	node := c.Nodes()[0]
	opened, err := Open(c.Spec().Dir)
	check(t, err)
	if memory, err := c.Memory(); memory == 0 || opened.Nodes()[0].PID != node.PID {
		t.Errorf("%d bytes (%v), and process %d was found as %d", memory, err, node.PID, opened.Nodes()[0].PID)
	}
	check(t, c.KillNodes(1))
	check(t, os.RemoveAll(node.DataDir()))
	check(t, c.RestartNode(1))
	check(t, c.AwaitReady(t.Context()))
	check(t, c.Stop(t.Context()))
}
