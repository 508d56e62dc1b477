package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/highwater-log/highwater/bench/internal/predict"
	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// maxListed bounds the configurations or notes that one caveat names.
const maxListed = 6

// caveats are what a reader must know before trusting the table, the gravest first.
func (s *summary) caveats() []string {
	all := slices.Concat(
		s.unfinished(), s.leftOut(), s.invalidTrials(), s.unreconciled(), s.changedMidway(), s.coldKafka(), s.fewRepeats(),
		s.saturation(), s.outrunReplication(), s.generatorBound(), s.busyNeighbours(), s.stolenProcessors(),
		s.about(outranConsumers,
			"Consumers fell behind in %s, so throughput and CPU per GB leave out some of the cost of reading."),
		s.about(hasThinTail,
			"A percentile with fewer than five records beyond it is left out, in %s; raise the rate or the duration."),
		s.warnings(), s.setting(),
	)
	for i, text := range all {
		all[i] = oneLine(text)
	}
	return all
}

// about returns the sentence with the matching configurations named in it, if there are any.
func (s *summary) about(matches func(*group) bool, sentence string) []string {
	var labels []string
	for _, g := range s.groups {
		if matches(&g) {
			labels = append(labels, g.label)
		}
	}
	switch {
	case len(labels) == 0:
		return nil
	case len(s.groups) == 1:
		labels = []string{"this run"}
	case len(labels) == len(s.groups):
		labels = []string{"every configuration"}
	case len(labels) > maxListed/2:
		labels = []string{fmt.Sprintf("%d of %d configurations", len(labels), len(s.groups))}
	}
	return []string{fmt.Sprintf(sentence, strings.Join(labels, "; "))}
}

// each returns what describe says of each configuration, where it says anything.
func (s *summary) each(describe func(*group) string) []string {
	var lines []string
	for _, g := range s.groups {
		if text := describe(&g); text != "" && g.label != "" {
			lines = append(lines, text+" ("+g.label+").")
		} else if text != "" {
			lines = append(lines, text+".")
		}
	}
	return shorten(lines)
}

func shorten(lines []string) []string {
	if len(lines) <= maxListed {
		return lines
	}
	return append(lines[:maxListed], fmt.Sprintf("And %d more of that kind: see trials.csv.", len(lines)-maxListed))
}

func (s *summary) unfinished() []string {
	if len(s.Trials) == len(s.Order) {
		return nil
	}
	return []string{fmt.Sprintf("The run is incomplete: %d of its %d trials finished. \"highwater rerun --resume\" adds the rest.", len(s.Trials), len(s.Order))}
}

func (s *summary) invalidTrials() []string {
	return s.each(func(g *group) string {
		if len(g.invalid) == 0 {
			return ""
		}
		first := g.invalid[0]
		return fmt.Sprintf("Invalid and left out: %d of %d trials. Trial %d: %s",
			len(g.invalid), len(g.invalid)+len(g.valid), first.Number, strings.TrimSuffix(first.Note, "."))
	})
}

func (s *summary) unreconciled() []string {
	return s.each(func(g *group) string {
		var parts []string
		for _, metric := range []result.Metric{result.Failed, result.Lost, result.Duplicated, result.Reordered, result.Vanished} {
			if n := g.total(metric); n > 0 {
				parts = append(parts, humanize.Commaf(n)+" "+string(metric))
			}
		}
		if len(parts) == 0 {
			return ""
		}
		return "Of " + humanize.Commaf(g.total(result.Sent)) + " records sent: " + strings.Join(parts, ", ")
	})
}

func (s *summary) changedMidway() []string {
	var lines []string
	for _, r := range s.Resumed {
		if len(r.Differences) > 0 {
			lines = append(lines, fmt.Sprintf("The run was resumed after trial %d under other conditions: %s.", r.Trials, strings.Join(r.Differences, "; ")))
		}
	}
	return shorten(lines)
}

func (s *summary) coldKafka() []string {
	return s.about(func(g *group) bool {
		return slices.ContainsFunc(s.WarmUps, func(w result.WarmUp) bool { return !w.Settled && slices.Contains(w.Configurations, g.number) })
	}, "Kafka's warm-up ended before its throughput had levelled off, in %s, so it may be faster than shown. Raise kafka.warmup.")
}

// busyNeighbours tells of clusters that took more than a twentieth of the machine while they waited their turn.
func (s *summary) busyNeighbours() []string {
	return s.about(func(g *group) bool { return g.estimate(result.IdleCPU).Median > 0.05*float64(s.Machine.Cores) },
		"The run's other clusters used over 5%% of the CPU while idle, during the trials of %s.")
}

func (s *summary) stolenProcessors() []string {
	return s.about(func(g *group) bool { return g.estimate(result.StolenCPU).Median > 0.05 },
		"The hypervisor withheld over a twentieth of the processors' time in %s, which lowers throughput and lengthens the tails.")
}

func (s *summary) fewRepeats() []string {
	if s.Search != nil {
		return nil
	}
	yesOrNo := map[int]bool{}
	for _, part := range s.parts() {
		for _, g := range part.groups {
			yesOrNo[g.number] = part.asksYesOrNo(&g)
		}
	}
	lacksInterval := func(g *group) bool {
		return len(g.valid) > 0 && len(g.valid) < stats.MinSamples && !yesOrNo[g.number]
	}
	return s.about(lacksInterval,
		"A 95%% interval needs six valid repeats, and there are fewer in %s. Without one, a difference may be noise.")
}

func (s *summary) saturation() []string {
	return s.each(func(g *group) string {
		if !g.marked(result.Saturated) {
			return ""
		}
		written := g.estimate(result.RecordsPerSecond).Median
		achieved := threeDigits(written) + " achieved"
		if read, reads := g.readRate(); reads && read < written {
			achieved += " (" + threeDigits(read) + " by consumers)"
		}
		return fmt.Sprintf("Saturated: %s records/s were offered and %s, so latency is that of a growing queue and is not shown",
			g.Settings["rate"], achieved)
	})
}

// readRate is the records per second that one subscription read.
func (g *group) readRate() (rate float64, reads bool) {
	read := g.estimate(result.ConsumedRecordsPerSecond)
	subscriptions, _ := strconv.ParseFloat(g.Settings["subscriptions"], 64)
	return read.Median / max(subscriptions, 1), read.Exists()
}

// outranConsumers reports whether a flat-out figure was reached with much of the reading left for later.
func outranConsumers(g *group) bool {
	read, reads := g.readRate()
	passed := g.estimate(result.CommittedRecordsPerSecond).Median
	return reads && g.streams() && !g.paced() && !g.hasFaults() && read < 0.9*passed
}

func (s *summary) generatorBound() []string {
	bound := func(g *group) bool { return g.marked(result.GeneratorBound) }
	groups := s.where(bound)
	if len(groups) == 0 {
		return nil
	}
	text := generatorMark + " The load generator, not the cluster, was the limit."
	// Only a throughput carries the mark, and chosen figures may have none.
	if slices.ContainsFunc(s.parts(), func(part *summary) bool { return len(part.Suite.Figures) > 0 }) {
		text = s.about(bound, "The load generator, not the cluster, was the limit in %s. A throughput there is marked "+generatorMark+".")[0]
	}
	if slices.ContainsFunc(groups, func(g *group) bool { return g.Settings["client"] == "stock" }) {
		text += " With client=raw it needs less CPU."
	}
	return []string{text}
}

// outranReplication reports whether leaders took records markedly faster than followers copied them.
func outranReplication(g *group) bool {
	passed := g.estimate(result.CommittedMBPerSecond)
	return !g.hasFaults() && passed.Exists() && passed.Median < 0.9*g.estimate(result.MBPerSecond).Median
}

func (s *summary) outrunReplication() []string {
	return s.about(outranReplication, "Writes outran replication in %s: only the committed rate can be kept up, and CPU per GB leaves out the copying still owed.")
}

func hasThinTail(g *group) bool {
	for _, t := range g.valid {
		for _, h := range headlines {
			_, measured := t.Figures[h.metric]
			if _, shown := predict.Figure(t, h.metric); measured && !shown {
				return true
			}
		}
	}
	return false
}

// warnings are the notes of valid trials, the first of each configuration, without repeats.
func (s *summary) warnings() []string {
	var notes []string
	for _, g := range s.groups {
		i := slices.IndexFunc(g.valid, func(t result.Trial) bool { return t.Note != "" })
		if i < 0 {
			continue
		}
		if text := s.warning(&g, &g.valid[i]); !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	return shorten(notes)
}

// warning names the trial if no other has its note, lest a single mishap be taken for the run's.
func (s *summary) warning(g *group, t *result.Trial) string {
	isShared := slices.ContainsFunc(s.Trials, func(other result.Trial) bool { return other.Number != t.Number && other.Note == t.Note })
	if isShared || len(s.Trials) == 1 {
		return "Warning: " + t.Note
	}
	which := strings.TrimSuffix(fmt.Sprintf("trial %d, %s", t.Number, g.label), ", ")
	return fmt.Sprintf("Warning: %s (%s)", t.Note, which)
}

// setting are the caveats that follow from how the run was set up, whatever it measured.
func (s *summary) setting() []string {
	var lines []string
	has := func(matches func(group) bool) bool { return slices.ContainsFunc(s.groups, matches) }
	if has(func(g group) bool { return g.Settings["rate"] == "max" && g.Settings["workload"] == "stream" }) {
		lines = append(lines, "At rate=max, latency is mostly time in the client's queue. Compare latencies at a fixed rate.")
	}
	if s.Machine.LogsInMemory {
		lines = append(lines, "The logs were in memory ("+s.Machine.FileSystem+"), not on a disk: syncing them cost nothing.")
	}
	if has(func(g group) bool { return g.SharesMachine }) {
		lines = append(lines, fmt.Sprintf("Brokers and load generator shared %d cores and one disk, over loopback. "+
			"That is not a cluster: trust the ratios more than the figures.", s.Machine.Cores))
	}
	if has(func(g group) bool {
		return !slices.Contains([]string{"highwater", "kafka", "chain"}, g.Settings["target"])
	}) {
		lines = append(lines, "Of a cluster that was already running, neither the CPU time nor the broker settings are known.")
	}
	return lines
}
