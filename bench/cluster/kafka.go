package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/magiconair/properties"

	"github.com/highwater-log/highwater/replica/config"
)

const (
	kafkaMain = "kafka.Kafka"
	// Clusters never meet, so one id serves them all.
	kafkaClusterID = "aGlnaHdhdGVyLWthZmthIQ"
	// kafkaHaltGrace is long enough for a handover that can succeed.
	kafkaHaltGrace = 15 * time.Second
	formatTimeout  = 2 * time.Minute
	// fetchedKafka is where "make kafka" puts it, in a checkout.
	fetchedKafka = ".cache/kafka"
	howToGetIt   = `set KAFKA_HOME to a folder that has Kafka's libs/*.jar, or run "make kafka" in a checkout of highwater`
)

// javaOptions are the heap, collector and compiler settings of Kafka's own start script.
var javaOptions = []string{
	"-Xms1G", "-Xmx1G", "-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35",
	"-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxInlineLevel=15", "-Djava.awt.headless=true",
}

// Kafka describes an installation of Apache Kafka that can run here.
type Kafka struct {
	Home        string // absolute
	Version     string
	Java        string // the runtime's name and version
	JavaOptions string
}

// FindKafka looks in $KAFKA_HOME or, if that is not set, in the .cache/kafka of
// the working directory or of a folder above it. Its error says how to get Kafka.
func FindKafka(ctx context.Context) (Kafka, error) {
	home := os.Getenv("KAFKA_HOME")
	if home == "" {
		if home = findAbove(fetchedKafka); home == "" {
			return Kafka{}, errors.New("found no Kafka: " + howToGetIt)
		}
	}
	home, err := filepath.Abs(home)
	if err != nil {
		return Kafka{}, err
	}
	version, err := kafkaVersion(home)
	if err != nil {
		return Kafka{}, err
	}
	banner, err := exec.CommandContext(ctx, java(), "--version").Output()
	if err != nil {
		return Kafka{}, fmt.Errorf("running Kafka needs Java 17 or later, on the PATH or in JAVA_HOME: %w", err)
	}
	runtime, _, _ := strings.Cut(string(banner), "\n")
	return Kafka{Home: home, Version: version, Java: strings.TrimSpace(runtime), JavaOptions: strings.Join(javaOptions, " ")}, nil
}

func findAbove(name string) string {
	dir, _ := os.Getwd()
	for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// kafkaVersion reads it from the name of the broker's jar: kafka_2.13-4.4.0.jar.
func kafkaVersion(home string) (string, error) {
	if strings.ContainsRune(home, os.PathListSeparator) {
		return "", fmt.Errorf("the path %s has a colon, which Java would read as two folders", home)
	}
	jars, _ := os.ReadDir(filepath.Join(home, "libs"))
	for i := range slices.Backward(jars) { // The jar sorts after its own -sources.jar.
		if ok, _ := filepath.Match("kafka_*-*.jar", jars[i].Name()); ok {
			_, version, _ := strings.Cut(strings.TrimSuffix(jars[i].Name(), ".jar"), "-")
			return version, nil
		}
	}
	return "", fmt.Errorf("%s has no libs/kafka_*.jar: %s", home, howToGetIt)
}

func java() string {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return filepath.Join(home, "bin", "java")
	}
	return "java"
}

// kafka is the program in a folder with libs/*.jar.
type kafka struct{ home string }

func (k kafka) accept(_, settings []config.Entry) (map[string]string, []string, error) {
	if _, err := kafkaVersion(k.home); err != nil {
		return nil, nil, err
	}
	values := make(map[string]string)
	for _, e := range settings {
		s, shared := config.LookupBroker(e.Name)
		var err error
		switch {
		case shared && s.Extension:
			err = errors.New("this setting is highwater's alone, and Kafka would ignore it")
		case shared:
			values[e.Name], err = s.Normalize(e.Value)
		case config.IsKafkaOnlyBroker(e.Name):
			values[e.Name] = e.Value
		default:
			err = fmt.Errorf("unknown setting; the nearest is %s", config.Nearest(e.Name, config.BrokerNames()))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	return values, nil, nil
}

func (kafka) encoding() properties.Encoding { return properties.ISO_8859_1 }

// prepare formats a node's data folder if it is new or was wiped.
func (k kafka) prepare(ctx context.Context, n Node) error {
	if _, err := os.Stat(filepath.Join(n.DataDir(), "meta.properties")); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, formatTimeout)
	defer cancel()
	args := k.args(n, []string{"-Xmx256M", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"},
		"kafka.tools.StorageTool", "format", "--cluster-id", kafkaClusterID, "--config", n.propertiesFile())
	if output, err := exec.CommandContext(ctx, java(), args...).CombinedOutput(); err != nil {
		output, _, _ = bytes.Cut(output, []byte("\n\tat ")) // a stack trace
		return fmt.Errorf("formatting Kafka's node %d: %w: %s", n.ID, err, bytes.TrimSpace(output[max(0, len(output)-1000):]))
	}
	return nil
}

func (k kafka) command(n Node) (*exec.Cmd, error) {
	cmd := exec.Command(java(), k.args(n, javaOptions, kafkaMain, n.propertiesFile())...)
	cmd.Dir = n.Dir
	return cmd, nil
}

// args keeps Java's temporary files in the node's folder, since a kill leaves them behind.
func (k kafka) args(n Node, options []string, main ...string) []string {
	return slices.Concat(options, []string{"-XX:-UsePerfData", "-Djava.io.tmpdir=" + n.Dir, "-cp", filepath.Join(k.home, "libs", "*")}, main)
}

func (kafka) configFiles(args []string) []string {
	if i := slices.Index(args, kafkaMain); i >= 0 {
		return args[i+1:]
	}
	return nil
}

// halt stops brokers before dedicated controllers. Kafka always hands over
// first, so the last nodes of a quorum can wait in vain, and are then killed.
func (kafka) halt(ctx context.Context, processes []*process) error {
	var errs []error
	for _, brokers := range []bool{true, false} {
		group := slices.DeleteFunc(slices.Clone(processes), func(p *process) bool { return p.node.IsBroker != brokers })
		grace, cancel := context.WithTimeout(ctx, kafkaHaltGrace)
		if err := stop(grace, syscall.SIGTERM, group...); grace.Err() == nil || ctx.Err() != nil {
			errs = append(errs, err)
		}
		cancel()
	}
	return errors.Join(errs...)
}
