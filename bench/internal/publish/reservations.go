package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/highwater-log/highwater/bench/result"
)

// reservations are what would make a run's headline mislead, if it stood without the run's caveats.
func reservations(run *result.Run) (sentences []string) {
	// A warm-up without rounds is one that the suite did not want.
	if slices.ContainsFunc(run.WarmUps, func(w result.WarmUp) bool { return !w.Settled && len(w.MBPerSecond) > 0 }) {
		sentences = append(sentences, "A warm-up of Kafka's ended before its throughput had levelled off, so it may be faster than shown.")
	}
	if invalid := run.Invalid(); invalid > 0 {
		sentences = append(sentences, fmt.Sprintf("Invalid and left out: %d of %d trials.", invalid, len(run.Trials)))
	}
	return sentences
}

// cutShort tells of the flat-out trials that max.bytes ended, since the command promises them a longer time.
func cutShort(run *result.Run) string {
	var windows []float64
	for _, t := range run.Trials {
		settings := run.Configurations[t.Configuration-1].Settings
		duration, err := time.ParseDuration(settings["duration"])
		window, timed := t.Figures[result.Window]
		if err == nil && timed && t.Valid && settings["workload"] == "stream" && settings["rate"] == "max" && window < 0.95*duration.Seconds() {
			windows = append(windows, window)
		}
	}
	if len(windows) == 0 {
		return ""
	}
	return fmt.Sprintf("To fit the disk, `max.bytes` ended %d of the %d trials before their `duration`, the shortest after %.1f s.",
		len(windows), len(run.Trials), slices.Min(windows))
}
