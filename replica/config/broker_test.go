package config

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// entries reads name=value pairs separated by semicolons.
func entries(t *testing.T, text string) []Entry {
	t.Helper()
	all, err := ParseProperties(strings.ReplaceAll(text, ";", "\n"), "f")
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func mustBroker(t *testing.T, text string) Broker {
	t.Helper()
	b, _, err := NewBroker(entries(t, text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return b
}

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got error %v, want one with %q", input, err, want)
	}
}

func TestNamesTypesAndDefaultsAreKafkas(t *testing.T) {
	differs := []string{ // on purpose: bounded memory, and a lone node that needs no settings
		"queued.max.request.bytes", "max.connections", "group.max.size",
		"node.id", "broker.id", "process.roles", "controller.listener.names", "listener.security.protocol.map",
	}
	text, err := os.ReadFile("testdata/kafka-defaults.txt")
	if err != nil {
		t.Fatal(err)
	}
	kafka := make(map[string]string)
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		f := strings.Fields(line)
		kafka[f[0]+" "+f[1]] = f[2] + " " + f[3]
		if _, ok := LookupTopic(f[1]); f[0] == "topic" && ok == IsKafkaOnlyTopic(f[1]) {
			t.Errorf("topic setting %s must be either supported or known as Kafka's alone", f[1])
		}
	}
	b := mustBroker(t, "")
	for scope, described := range map[string][]Description{"broker": b.Describe(), "topic": b.DescribeTopic(nil)} {
		for _, d := range described {
			want, inKafka := kafka[scope+" "+d.Name]
			if s, _ := LookupBroker(d.Name); s.Extension == inKafka {
				t.Errorf("%s: Extension is %t, and Kafka has it: %t", d.Name, s.Extension, inKafka)
			}
			if d.Unset {
				d.Value = "null"
			}
			got := strings.ToUpper(typeNames[d.Type]) + " " + d.Value
			if inKafka && got != want && !slices.Contains(differs, d.Name) {
				t.Errorf("%s %s is %s, in Kafka %s", scope, d.Name, got, want)
			}
		}
	}
}

func TestKafkasStockFileStartsWithWarnings(t *testing.T) {
	all, err := ReadFile("testdata/combined.properties")
	if err != nil {
		t.Fatal(err)
	}
	b, warnings, err := NewBroker(all)
	if err != nil {
		t.Fatal(err)
	}
	if b.ClientListen != "127.0.0.1:9092" || b.PeerListen != "127.0.0.1:9093" || !slices.Equal(b.Voters, []Voter{{1, "localhost:9093"}}) {
		t.Errorf("listens on %s and %s with voters %v", b.ClientListen, b.PeerListen, b.Voters)
	}
	if len(warnings) != 8 || !strings.HasPrefix(warnings[0], "testdata/combined.properties:10: num.network.threads:") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestListenersResolve(t *testing.T) {
	const brokerOnly = "process.roles=broker;controller.quorum.voters=9@c:1;"
	for input, want := range map[string]string{ // client, advertised, peer, advertised, first voter
		"":                         "127.0.0.1:9092 127.0.0.1:9092 127.0.0.1:9192 127.0.0.1:9192 127.0.0.1:9192",
		"listeners=PLAINTEXT://:0": "127.0.0.1:0 127.0.0.1:0 127.0.0.1:0 127.0.0.1:0 127.0.0.1:0",
		"listeners=Q://[::1]:2, a://[::1]:1;controller.listener.names=q":          "[::1]:1 [::1]:1 [::1]:2 [::1]:2 [::1]:2",
		"listeners=A://0.0.0.0:1;advertised.listeners=A://h:5":                    "0.0.0.0:1 h:5 127.0.0.1:101 127.0.0.1:101 127.0.0.1:101",
		"listeners=A://h:1;controller.quorum.voters=1@h:7":                        "h:1 h:1 h:7 h:7 h:7",
		"listeners=A://h:1,CONTROLLER://0.0.0.0:7;controller.quorum.voters=1@x:7": "h:1 h:1 0.0.0.0:7 x:7 x:7",
		brokerOnly + "listeners=A://h:1":                                          "h:1 h:1 h:101 h:101 c:1",
		brokerOnly + "listeners=A://h:1,B://h:2":                                  "h:1 h:1 h:2 h:2 c:1",
		brokerOnly + "listeners=A://h:1,B://h:2;inter.broker.listener.name=A":     "h:2 h:2 h:1 h:1 c:1",
		brokerOnly + "listeners=A://0.0.0.0:1;advertised.listeners=A://h:1":       "0.0.0.0:1 h:1 0.0.0.0:101 h:101 c:1",
		"process.roles=controller;listeners=CONTROLLER://:3":                      "  127.0.0.1:3 127.0.0.1:3 127.0.0.1:3",
	} {
		b := mustBroker(t, input)
		if got := strings.Join([]string{b.ClientListen, b.ClientAdvertised, b.PeerListen, b.PeerAdvertised, b.Voters[0].Address}, " "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", input, got, want)
		}
	}
	for input, want := range map[string]string{"": "", "9100": "127.0.0.1:9100", ":9100": "127.0.0.1:9100", "0.0.0.0:1": "0.0.0.0:1"} {
		if got := mustBroker(t, "metrics.listener="+input).MetricsListen; got != want {
			t.Errorf("metrics.listener=%s gives %q, want %q", input, got, want)
		}
	}
}

func TestBadSettingsNameTheirLineAndCause(t *testing.T) {
	for input, want := range map[string]string{
		"#;min.insync.replica=2":                                    "f:2: min.insync.replica: unknown broker setting; the nearest is min.insync.replicas",
		"retention.ms=1":                                            "on a broker its name is log.retention.ms",
		"log.segment.bytes=1kb":                                     `f:1: log.segment.bytes: "1kb" is not a whole number from 1048576 to 2147483647`,
		"a=1;num.partitions=0":                                      "f:2: num.partitions",
		"socket.sendfile=yes":                                       "not true or false",
		"log.cleaner.min.cleanable.ratio=NaN":                       "not a number from 0 to 1",
		"log.cleaner.io.buffer.load.factor=0":                       "above 0",
		"log.retention.hours=0":                                     "f:1: log.retention.hours",
		"replica.lag.time.max.ms=100":                               "f:1: replica.lag.time.max.ms: 100 must not be below replica.fetch.wait.max.ms",
		"log.cleanup.policy=compact;log.cleaner.enable=false":       "log.cleaner.enable=false",
		"log.dirs=/a,/b":                                            "exactly one",
		"node.id=1;broker.id=2":                                     "differs from node.id",
		"process.roles=":                                            "needs broker, controller or both",
		"authorizer.class.name=x":                                   "ACLs are not supported",
		"security.inter.broker.protocol=SSL":                        "PLAINTEXT only",
		"listeners=SASL_SSL://:1":                                   "PLAINTEXT only",
		"listeners=A://:1;listener.security.protocol.map=A:SSL":     "PLAINTEXT only",
		"listeners=localhost:9092":                                  "not NAME://host:port",
		"listeners=A://:70000":                                      "port from 0 to 65535",
		"listeners=A://:65500":                                      "cannot use port 65600",
		"listeners=A://:1,CONTROLLER://:1":                          "cannot use port 1",
		"listeners=A://:1,B://:2":                                   "found 2 listeners for clients",
		"listeners=A://0.0.0.0:1":                                   "advertised.listeners: a listener on all interfaces",
		"advertised.listeners=B://h:1":                              "B is not among the listeners",
		"process.roles=broker":                                      "needs its controllers",
		"process.roles=controller":                                  "needs one listener",
		"controller.quorum.voters=h:1":                              "not id@host:port",
		"controller.quorum.voters=2@h:1":                            "does not list this node",
		"controller.quorum.voters=1@h:1,1@h:2":                      "listed twice",
		"controller.quorum.bootstrap.servers=localhost:9192,h:9192": "h:9192 is not this node",
		"metrics.listener=on":                                       "neither a port nor host:port",
	} {
		_, _, err := NewBroker(entries(t, input))
		wantError(t, input, err, want)
	}
}

func TestDoubtfulSettingsWarnWithoutShowingValues(t *testing.T) {
	for input, want := range map[string]string{
		"ssl.key.password=secret":                 "no effect",
		"listener.name.a.sasl.jaas.config=secret": "no effect",
		"advertised.listeners=PLAINTEXT://h:1":    "the listener is on 127.0.0.1:9092",
		"broker.session.timeout.ms=1000":          "may be fenced",
	} {
		_, warnings, err := NewBroker(entries(t, input))
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) || strings.Contains(warnings[0], "secret") {
			t.Errorf("%s: warnings %q, error %v", input, warnings, err)
		}
	}
}

func TestFinerUnitsTakePrecedence(t *testing.T) {
	for input, want := range map[string]time.Duration{
		"":                      168 * time.Hour,
		"log.retention.hours=2": 2 * time.Hour,
		"log.retention.minutes=3;log.retention.hours=2": 3 * time.Minute,
		"log.retention.ms=4;log.retention.minutes=3":    4 * time.Millisecond,
		"log.retention.ms=4;log.retention.ms=5":         5 * time.Millisecond,
		"log.retention.hours=-1":                        -time.Millisecond,
		"log.retention.hours=2147483647":                math.MaxInt64,
	} {
		if got := mustBroker(t, input).StoredTopic(nil).RetentionAge; got != want {
			t.Errorf("%s: retention is %s, want %s", input, got, want)
		}
	}
}

func TestDynamicSettingsOverrideAndCanBeWithdrawn(t *testing.T) {
	static := mustBroker(t, "log.cleaner.threads=2;log.retention.hours=1")
	static.ClientAdvertised = "chosen:1"
	b, err := static.WithDynamic(entries(t, "log.cleaner.threads=3;log.retention.ms=9;min.insync.replicas=2"), entries(t, "log.cleaner.threads=4"))
	if err != nil {
		t.Fatal(err)
	}
	topic := b.StoredTopic(nil)
	if b.Cleaner.Threads != 4 || topic.RetentionAge != 9*time.Millisecond || topic.MinInsyncReplicas != 2 || b.ClientAdvertised != "chosen:1" {
		t.Errorf("got %+v and %+v", b, topic)
	}
	sources := make(map[string]Source)
	for _, d := range b.Describe() {
		sources[d.Name] = d.Source
	}
	got := []Source{sources["log.cleaner.threads"], sources["log.retention.ms"], sources["log.retention.hours"], sources["num.partitions"]}
	if want := []Source{2, 3, 4, 5}; !slices.Equal(got, want) {
		t.Errorf("sources are %v, want %v", got, want)
	}
	if b, err = b.WithDynamic(nil, nil); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(static.Describe(), b.Describe()); diff != "" || b.Cleaner != static.Cleaner {
		t.Errorf("dynamic settings linger: %+v\n%s", b.Cleaner, diff)
	}
}

func TestOnlyDynamicSettingsChangeOnALiveBroker(t *testing.T) {
	for input, want := range map[string]string{
		"node.id=2":              "cannot be changed while",
		"min.insync.replicas=2":  "not for one broker",
		"log.segment.bytes=1GiB": "not a whole number",
		"num.io.threads=2":       "does not support this Kafka setting",
	} {
		wantError(t, input, CheckDynamic(entries(t, input)[0], false), want)
	}
}

func TestNoSettingIsAcceptedAndThenIgnored(t *testing.T) {
	inert := []string{"log.segment.delete.delay.ms"} // as its help says
	effect := func(b Broker) string {
		topic := b.StoredTopic(nil)
		b.values = values{}
		return fmt.Sprint(b, topic)
	}
	unchanged := effect(mustBroker(t, ""))
	for _, name := range BrokerNames() {
		s, _ := LookupBroker(name)
		var other string
		switch {
		case s.Type() == TypeBoolean:
			other = strconv.FormatBool(s.Default != "true")
		case s.Type() == TypeDouble:
			other = "1"
		case s.domain.isNumber():
			other = strconv.FormatInt(s.domain.min+7000, 10)
		}
		if other != "" && !slices.Contains(inert, name) && effect(mustBroker(t, name+"="+other)) == unchanged {
			t.Errorf("%s=%s changes nothing", name, other)
		}
	}
}
