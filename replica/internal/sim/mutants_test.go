package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutantSeeds = flag.Int("mutants", 0, "build each mutant, and give the simulator this many seeds to catch it")

// A mutant breaks one safety rule, by one replacement in one source file.
type mutant struct{ name, file, sound, broken string }

const moduleRoot = "../../.."

var mutants = []mutant{
	{"truncate to the high watermark", "replica/internal/live/partition.go",
		"p.fetcher = p.manager.fetcherFor(next.Leader)",
		"p.fetcher, _ = p.manager.fetcherFor(next.Leader), p.truncate(p.log.HighWatermark())"},
	{"compare offsets but not epochs", "replica/internal/live/lead.go",
		"case epoch < at.LastEpoch || end < at.LogEnd:", "case end < at.LogEnd:"},
	{"ignore a pending ISR addition", "replica/internal/isr/rule.go",
		"f.inISR || f.joining ||", "f.inISR ||"},
	{"take a lost ISR change for a refused one", "replica/internal/live/isrchange.go",
		"answer := isr.Lost", "answer := isr.Refused"},
	{"join below the epoch start", "replica/internal/isr/rule.go",
		"max(l.highWatermark, l.epochStart)", "l.highWatermark"},
	{"commit below min ISR", "replica/internal/isr/rule.go",
		"if l.belowMinISR() {", "if false {"},
	{"admit a replica that has restarted since", "replica/internal/meta/isr.go",
		"unchecked := m.BrokerEpoch == -1 && slices.Contains(p.ISR, m.ID)", "unchecked := true"},
	{"keep a crashed replica eligible", "replica/internal/meta/brokers.go",
		"case c.CleanEpoch != old.Epoch && ", "case false && "},
	{"elect from the ISR under majority commit", "replica/internal/meta/election.go",
		"if t.CommitsByMajority() {", "if t.CommitsByMajority() && len(p.ISR) == 0 {"},
	{"commit an old epoch without a batch of the new one", "replica/internal/isr/rule.go",
		"at >= 0 && ends[at] > l.epochStart", "at >= 0"},
	{"take a crashed replica for a witness", "replica/internal/meta/brokers.go",
		"p.doubt(t, c.Broker)", "p.doubt(t)"},
	{"acknowledge before the follower syncs", "replica/internal/live/fetcher.go",
		"if p.syncIfDue() != nil {", "if false {"},
	{"acknowledge before the leader syncs", "replica/internal/live/append.go",
		"unsynced := p.log.AckableEnd() < p.log.EndOffset()", "unsynced := false"},
	{"acknowledge although the sync failed", "replica/internal/live/append.go",
		"case unsynced:", "case false:"},
	{"give the latest offset before it is settled", "replica/internal/live/offsets.go",
		"settled := highWatermark >= role.epochStart", "settled := true"},
	{"append a retry again", "engine/producers.go",
		"return kept, true, nil", "return kept, false, nil"},
	{"ignore the tombstone floor", "cleaner/judge.go",
		"expireBelow = j.tombstoneFloor", "expireBelow = math.MaxInt64"},
	{"rebuild a compacted log from two leaders", "replica/internal/isr/leader.go",
		"f.rebuilding && f.copyEnd == Unknown", "false"},
	{"clean above the high watermark", "cleaner/plan.go",
		"s.End > p.highWatermark || young", "young"},
	{"delete above the high watermark", "engine/retention.go",
		"end > l.highWatermark.Load() || ", ""},
}

// source returns the mutated file, and fails once the replacement has gone stale.
func (m mutant) source(t *testing.T) string {
	source, err := os.ReadFile(filepath.Join(moduleRoot, m.file))
	if err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(string(source), m.sound); n != 1 {
		t.Fatalf("%s has %q %d times, not once", m.file, m.sound, n)
	}
	return strings.Replace(string(source), m.sound, m.broken, 1)
}

// overlay writes what go build needs to use the mutated file instead.
func (m mutant) overlay(t *testing.T) (path string) {
	dir := t.TempDir()
	mutated, path := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(moduleRoot, m.file): mutated}})
	if err == nil {
		err = os.WriteFile(path, overlay, 0o600)
	}
	if err == nil {
		err = os.WriteFile(mutated, []byte(m.source(t)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryMutationStillApplies(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) { m.source(t) })
	}
}

// Only random seeds count here: a scripted scenario knows where to look.
func TestRandomFaultsCatchEveryMutant(t *testing.T) {
	if *mutantSeeds == 0 {
		t.Skip("give a number of seeds with -mutants")
	}
	caught := regexp.MustCompile(`seed \d+ fails .*`)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", m.overlay(t), "-vet=off",
				"-run", "TestPromisesHoldUnderRandomFaults", ".", "-seeds", fmt.Sprint(*mutantSeeds)).CombinedOutput()
			switch verdict := caught.Find(output); {
			case verdict != nil:
				t.Logf("%s", verdict)
			case err == nil:
				t.Errorf("the mutant survives %d seeds", *mutantSeeds)
			default:
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
