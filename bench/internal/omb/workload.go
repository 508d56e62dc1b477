package omb

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/highwater-log/highwater/bench/result"
)

var workloadKeys = map[string]form{
	"name": anything, "topics": whole, "partitionsPerTopic": whole, "messageSize": size,
	"payloadFile": anything, "useRandomizedPayloads": boolean, "randomBytesRatio": share, "randomizedPayloadPoolSize": whole,
	"keyDistributor":        oneOf("NO_KEY", "KEY_ROUND_ROBIN", "RANDOM_NANO"),
	"subscriptionsPerTopic": whole, "consumerPerSubscription": whole, "producersPerTopic": whole, "producerRate": quantity,
	"consumerBacklogSizeGB": quantity, "backlogDrainRatio": share,
	"testDurationMinutes": quantity, "warmupDurationMinutes": quantity,
	// Redpanda's fork
	"sampleRateMillis": whole, "existingTopicList": anything, "existingProduceTopicList": anything, "existingConsumeTopicList": anything,
	// Confluent's fork
	"consumerOnly": boolean,
}

const (
	flatOut   = 10_000_000 // the producerRate by which OMB's own files mean it
	unbounded = "1PiB"
)

// workload is a workload file being translated.
type workload struct {
	*translation
	document
}

func (t *translation) workload() error {
	d, err := t.read(t.request.Workload, "workload", workloadKeys)
	if err != nil {
		return err
	}
	w := workload{t, d}
	for _, step := range []func() error{w.shape, w.readers, w.backlog, w.rate, w.times, w.payload, w.keys} {
		if err := step(); err != nil {
			return err
		}
	}
	w.ignore(d.key("name"), "the run takes the file's name")
	w.ignore(d.key("sampleRateMillis"), "the time line has intervals of its own")
	return nil
}

// require refuses a file that lacks a key, which OMB would take for 0, unless a flag makes up for it.
func (w workload) require(name, setting string) error {
	if w.has(name) || w.flag(setting) != "" {
		return nil
	}
	return fmt.Errorf("%s: %s is missing; add it, or give --set %s", w.request.Workload, name, setting)
}

// copy makes a required key a setting with the same value.
func (w workload) copy(name, setting string) error {
	if err := w.require(name, setting); err != nil {
		return err
	}
	return w.set(w.key(name), setting, w.document[name].Value)
}

func (w workload) shape() error {
	listed := map[string]bool{}
	var list source
	for _, name := range []string{"existingTopicList", "existingProduceTopicList", "existingConsumeTopicList"} {
		for topic := range strings.FieldsFuncSeq(w.document[name].Value, func(r rune) bool { return r == ',' }) {
			listed[strings.TrimSpace(topic)], list = true, w.key(name)
		}
		w.record(w.key(name), "", result.Overridden, "by new topics: a run touches only those that it creates")
	}
	var err error
	if len(listed) > 0 && w.number("topics") == 0 {
		w.add(list, "topics", fmt.Sprint(len(listed)))
		w.override(w.key("topics"), "the number of topics listed")
	} else {
		err = w.copy("topics", "topics")
	}
	return cmp.Or(err, w.copy("partitionsPerTopic", "partitions"), w.copy("messageSize", "record.size"), w.copy("producersPerTopic", "producers"))
}

func (w workload) readers() error {
	subscriptions := w.key("subscriptionsPerTopic")
	if subscriptions.Value == "0" {
		w.ignore(w.key("consumerPerSubscription"), "there is no subscription")
		return w.set(subscriptions, "consumers", "0")
	}
	if err := cmp.Or(w.copy("subscriptionsPerTopic", "subscriptions"), w.copy("consumerPerSubscription", "consumers")); err != nil {
		return err
	}
	if w.ever("client", func(v string) bool { return v == "raw" }) || w.ever("workload", func(v string) bool { return v == "seek" || v == "compact" }) {
		return nil // These join no group.
	}
	return w.set(fallback("subscriptions", "groups"), "assignment", "group")
}

func (w workload) onlyConsumes() bool { return w.document["consumerOnly"].Value == "true" }

func (w workload) backlog() error {
	if ratio := w.key("backlogDrainRatio"); ratio.Value == "1" {
		w.honour(ratio, "the whole backlog is drained")
	} else {
		w.ignore(ratio, "the time is that of draining the whole backlog")
	}
	if w.has("consumerBacklogSizeGB") {
		if err := w.set(w.key("consumerBacklogSizeGB"), "backlog", spell(math.Round(w.number("consumerBacklogSizeGB")*(1<<30)))); err != nil {
			return err
		}
	}
	switch {
	case w.onlyConsumes():
		return w.set(w.key("consumerOnly"), "workload", "readback")
	case w.has("consumerOnly"):
		return w.set(w.key("consumerOnly"), "workload", "stream")
	}
	return nil
}

func (w workload) rate() error {
	w.Search = w.request.Search
	rate := w.key("producerRate")
	switch {
	case w.flag("rate") != "":
		w.override(rate, w.flag("rate"))
	case w.onlyConsumes() && w.flag("workload") == "":
		w.ignore(rate, "the backlog is written flat out, and nothing while it is read")
	case rate.Value == "0":
		w.Search = true
		w.honour(rate, "a search for the highest rate")
	case w.Search:
		w.override(rate, "the search")
	case w.number("producerRate") >= flatOut:
		return w.set(rate, "rate", "max")
	default:
		return w.copy("producerRate", "rate")
	}
	return nil
}

func (w workload) times() error {
	// OMB measures once, and waits a minute for its consumers.
	if err := cmp.Or(w.set(fallback("runs", "1"), "repeat", "1"), w.set(fallback("wait for consumers", "1m"), "drain", "1m")); err != nil {
		return err
	}
	duration, warmup := w.key("testDurationMinutes"), w.key("warmupDurationMinutes")
	if w.Search {
		w.override(duration, cmp.Or(w.flag("duration"), "the search's short trials; --set duration lengthens them"))
		w.override(warmup, cmp.Or(w.flag("warmup"), "the search's short trials; --set warmup lengthens them"))
		return nil
	}
	if w.onlyConsumes() && w.flag("workload") == "" {
		w.ignore(duration, "the trial ends when the backlog is read")
		w.ignore(warmup, "writing the backlog is the warm-up")
		return nil
	}
	if !w.has("warmupDurationMinutes") {
		warmup = fallback("warmupDurationMinutes", "1")
	}
	if err := cmp.Or(w.require("testDurationMinutes", "duration"), w.setMinutes(duration, "duration"), w.setMinutes(warmup, "warmup")); err != nil {
		return err
	}
	if w.flag("duration") != "" || !w.ever("rate", func(v string) bool { return v == "max" }) {
		return nil
	}
	// The usual bound would cut the file's duration short.
	return w.set(fallback("bound on bytes", "none"), "max.bytes", unbounded)
}

func (w workload) setMinutes(s source, setting string) error {
	value := s.Value + "m"
	if d, err := time.ParseDuration(value); err == nil {
		value = d.Round(time.Millisecond).String()
	}
	return w.set(s, setting, value)
}

func (w workload) payload() error {
	randomized, ratio, file := w.key("useRandomizedPayloads"), w.key("randomBytesRatio"), w.key("payloadFile")
	w.ignore(w.key("randomizedPayloadPoolSize"), "no value repeats within a batch")
	if randomized.Value == "true" {
		const mostCompressible = 1000
		w.ignore(file, "useRandomizedPayloads replaces it")
		value := spell(math.Round(100*min(1/w.number("randomBytesRatio"), mostCompressible))/100) + "x"
		if !w.has("randomBytesRatio") {
			return w.set(randomized, "payload", value)
		}
		if w.honour(randomized, "values are random bytes, then zeros"); w.flag("payload") != "" {
			w.override(randomized, w.flag("payload"))
		}
		return w.set(ratio, "payload", value)
	}
	w.ignore(ratio, "useRandomizedPayloads is not true")
	w.honour(randomized, "values come from payloadFile, or else are random")
	if !w.has("payloadFile") {
		return nil
	}
	name := filepath.Base(filepath.FromSlash(strings.ReplaceAll(file.Value, `\`, "/")))
	if flag := w.flag("payload"); flag != "" {
		w.record(file, name, result.Overridden, "by "+flag)
		return nil
	}
	path, err := w.findPayload(file)
	if err != nil {
		return err
	}
	w.add(file, "payload", "file:"+path)
	w.record(file, name, result.Honoured, "payload=file:"+name)
	return nil
}

// findPayload looks in the workload's folder and those above it, one of which
// is where OMB would run, and then in the working folder.
func (w workload) findPayload(file source) (string, error) {
	path := strings.ReplaceAll(file.Value, `\`, "/")
	var places []string
	if dir := filepath.Dir(w.request.Workload); !filepath.IsAbs(path) {
		places = []string{filepath.Join(dir, "..", path), filepath.Join(dir, path), filepath.Join(dir, "..", "..", path)}
	}
	for _, place := range append(places, path) {
		info, err := os.Stat(place)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if w.flag("record.size") == "" && float64(info.Size()) != w.number("messageSize") {
			return "", file.blamef("%s has %d bytes, and messageSize is %s", place, info.Size(), w.document["messageSize"].Value)
		}
		return place, nil
	}
	return "", file.blamef("%.200q is not in the workload's folder, the two above it or the working folder; copy it there, or give --set payload=random", file.Value)
}

func (w workload) keys() error {
	switch distributor := w.key("keyDistributor"); distributor.Value {
	case "":
		return nil
	case "NO_KEY":
		return w.set(distributor, "keys", "none")
	default:
		return w.set(distributor, "keys", "uniform:10000")
	}
}
