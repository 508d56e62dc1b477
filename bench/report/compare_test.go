package report

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/bench/result"
)

// compare returns what the terminal shows, and why the comparison fails or "".
func compare(t *testing.T, a, b *result.Run, gates ...string) (text, failure string) {
	t.Helper()
	return compareFolders(t, store(t, a), store(t, b), gates...)
}

func compareFolders(t *testing.T, a, b string, gates ...string) (text, failure string) {
	t.Helper()
	var parsed []Gate
	for _, text := range gates {
		g, err := ParseGate(text)
		must(t, err)
		parsed = append(parsed, g)
	}
	c, err := Compare(a, b, parsed...)
	must(t, err)
	var out bytes.Buffer
	must(t, c.Terminal(&out))
	expectPlainAndNarrow(t, out.String())
	if err := c.Err(); err != nil {
		failure = err.Error()
	}
	return out.String(), failure
}

// altered is a run of six repeats whose trials with acks=all have been changed.
func altered(change func(*result.Trial)) *result.Run {
	run := newRun(6)
	for i := 1; i < len(run.Trials); i += 2 {
		change(&run.Trials[i])
	}
	return run
}

func TestCompareGivesRatiosAndWhatDiffers(t *testing.T) {
	a, b := newRun(6), altered(func(t *result.Trial) { t.Figures[result.AckP99] *= 2 })
	a.Machine.Cores, b.Machine.Cores, b.Binary.SHA256 = 2, 4, "abc"
	b.Configurations[1].Broker = map[string]string{"socket.sendfile": "false"}
	a.Configurations[0].ReadBack = &result.ReadBack{Topic: map[string]string{"segment.bytes": "1", "only.here": "1"}}
	b.Configurations[0].ReadBack = &result.ReadBack{Topic: map[string]string{"segment.bytes": "2"}}
	text, failure := compare(t, a, b)
	expect(t, text, "ack p99, ms 1.75 3.50 2.00× 2.00–2.00 different", "throughput, MB/s 105 105 1.00× 0.95–1.06 equivalent",
		"cores: was 2, is 4", "was none, is abc", "broker.socket.sendfile: was unset, is false", "topic.segment.bytes: was 1, is 2", "no only.here",
		"1 different, 11 equivalent, 0 inconclusive")
	if failure != "" {
		t.Errorf("with no gate: %s", failure)
	}
}

func TestConfigurationsMatchByValueNotByPlace(t *testing.T) {
	fixed := sweep(6, map[string]string{"acks": "all"})
	text, failure := compare(t, newRun(6), fixed)
	expect(t, text+failure, "acks=all A B", "Only in A, and not compared: acks=1.", "In 1 configuration:", "no in common")

	fixed.Suite.Settings["acks"] = "0"
	text, failure = compare(t, newRun(6), fixed, "ack_p99>+10%")
	expect(t, text+failure, "Only in A, and not compared: acks=1; acks=all.", "Only in B", "no holds", "have no configuration in common")
}

func TestGateFailsUnlessItIsSeenToHold(t *testing.T) {
	scale := func(metric result.Metric, by ...float64) func(*result.Trial) {
		return func(t *result.Trial) { t.Figures[metric] *= by[t.Repeat%len(by)] }
	}
	for name, c := range map[string]struct {
		change      func(*result.Trial)
		gate        string
		fails, says string
	}{
		"past the threshold":  {scale(result.AckP99, 1.3), "ack_p99>+10%", "tripped in 1", "acks=all: 1.30×"},
		"as people type it":   {scale(result.AckP99, 1.3), " ACK_p99_us > 10 %", "tripped in 1", "acks=all: 1.30×"},
		"short of it":         {scale(result.AckP99, 1.05), "ack_p99>+10%", "", "holds in 2"},
		"an improvement":      {scale(result.AckP99, 0.5), "ack_p99>+10%", "", "holds in 2"},
		"straddling it":       {scale(result.AckP99, 0.7, 2), "ack_p99>+10%", "", "In 1 the interval reaches past"},
		"a fall":              {scale(result.MBPerSecond, 0.5), "throughput<-5%", "tripped", "0.50×"},
		"a fall to nothing":   {scale(result.MBPerSecond, 0), "mb_per_s<-5%", "tripped", "0.000×"},
		"sometimes nothing":   {scale(result.MBPerSecond, 0, 1), "mb_per_s<-5%", "cannot be judged", "a trial gave 0"},
		"a figure in neither": {scale(result.AckP99, 1), "backlog_drained>+10%", "no configuration has", "cannot be judged"},
		"a figure gone":       {func(t *result.Trial) { delete(t.Figures, result.AckP99) }, "ack_p99>+10%", "cannot be judged", "B lacks"},
		"invalid trials":      {func(t *result.Trial) { t.Valid = false }, "ack_p99>+10%", "cannot be judged", "B has no valid trial"},
		"one valid trial":     {func(t *result.Trial) { t.Valid = t.Repeat == 1 }, "ack_p99>+10%", "cannot be judged", "needs 2 repeats"},
		"saturation":          {func(t *result.Trial) { t.Marks = []result.Mark{result.Saturated} }, "ack_p99>+10%", "cannot be judged", "B is saturated"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, failure := compare(t, newRun(6), altered(c.change), c.gate)
			expect(t, text, c.says)
			if (failure == "") != (c.fails == "") || !strings.Contains(failure, c.fails) {
				t.Errorf("got the failure %q, want %q", failure, c.fails)
			}
		})
	}
}

func TestMistakenGatesAreExplained(t *testing.T) {
	for gate, cause := range map[string]string{
		"":                 "is not a metric, > or <",
		"ack_p99>10":       "per cent",
		"ack_p99>NaN%":     "per cent",
		"ack_p98>+10%":     "the nearest is ack_p99_us",
		"throughput<5%":    "throughput<-5%",
		"throughput<-100%": "no figure can",
	} {
		if _, err := ParseGate(gate); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", gate, err, cause)
		}
	}
}

func TestCompareFitsATerminalWhateverTheNames(t *testing.T) {
	name := strings.Repeat("長い\x1b[31m", 60)
	a, b := newRun(2), newRun(2)
	a.Suite.Name, a.Machine.CPU = name, name
	a.Configurations[0].Values[0], b.Configurations[0].Values[0], b.Configurations[1].Values[0] = name, name, name+"x"
	a.Configurations[0].Settings = maps.Clone(a.Configurations[0].Settings)
	a.Configurations[0].Settings[name] = name
	a.Trials[0].Figures[result.MBPerSecond] = 1e30
	text, _ := compare(t, a, b, "committed_records_per_s>+1%", "throughput>+1%")
	expect(t, text, "Only in B", "inconclusive")
}
