package result

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/sheet"
)

// Metric is a figure that a trial may have, by the name of its column.
type Metric string

// The metrics, each explained in docs/results.md.
const (
	Sent       Metric = "sent"
	Acked      Metric = "acked"
	Failed     Metric = "failed"
	Unknown    Metric = "unknown"
	Received   Metric = "received"
	Lost       Metric = "lost"
	Duplicated Metric = "duplicated"
	Reordered  Metric = "reordered"
	Vanished   Metric = "vanished"

	RecordsPerSecond          Metric = "records_per_s"
	MBPerSecond               Metric = "mb_per_s"
	CommittedRecordsPerSecond Metric = "committed_records_per_s"
	CommittedMBPerSecond      Metric = "committed_mb_per_s"
	ConsumedRecordsPerSecond  Metric = "consumed_records_per_s"

	AckP50       Metric = "ack_p50_us"
	AckP99       Metric = "ack_p99_us"
	AckP999      Metric = "ack_p999_us"
	AckMax       Metric = "ack_max_us"
	AckSamples   Metric = "ack_samples"
	EndToEndP50  Metric = "e2e_p50_us"
	EndToEndP99  Metric = "e2e_p99_us"
	EndToEndP999 Metric = "e2e_p999_us"
	EndToEndMax  Metric = "e2e_max_us"

	EndToEndSamples Metric = "e2e_samples"

	BrokerCPUPerGB    Metric = "broker_cpu_s_per_gb"
	GeneratorCPUPerGB Metric = "generator_cpu_s_per_gb"
	BrokerMemory      Metric = "broker_memory_mb"
	IdleCPU           Metric = "idle_cpu_cores"
	StolenCPU         Metric = "stolen_cpu_share"
	LatenessP99       Metric = "lateness_p99_us"
	Unavailable       Metric = "unavailable_ms"
	BacklogDrained    Metric = "backlog_drained_ms"
	CompressionRatio  Metric = "compression_ratio"
	Start             Metric = "start_ms"
	Window            Metric = "window_s"

	CrossRackMBPerSecond            Metric = "cross_rack_mb_per_s"
	CrossRackShare                  Metric = "cross_rack_share"
	CrossRackReplicationMBPerSecond Metric = "cross_rack_replication_mb_per_s"

	Descriptors         Metric = "descriptors"
	DiskReadMBPerSecond Metric = "disk_read_mb_per_s"
	WriteAmplification  Metric = "write_amplification"
	LogSize             Metric = "log_mb"
	IndexSize           Metric = "index_mb_per_gb"
	TimeIndexSize       Metric = "time_index_mb_per_gb"
	CleanerPasses       Metric = "cleaner_passes"
	MapBytesPerKey      Metric = "map_bytes_per_key"

	DeletedRecordsPerSecond Metric = "deleted_records_per_s"
	MemoryDrift             Metric = "memory_drift"
	DescriptorDrift         Metric = "descriptor_drift"
	AckP99Drift             Metric = "ack_p99_drift"

	ISRShrinks          Metric = "isr_shrinks"
	ISRExpansions       Metric = "isr_expansions"
	AckedAfterFaults    Metric = "acked_after_faults"
	ReadableAfterFaults Metric = "readable_after_faults"
	ReadableUnderFaults Metric = "readable_under_faults"
)

// Metrics lists every metric, in the order of the columns.
func Metrics() []Metric {
	return []Metric{
		Sent, Acked, Failed, Unknown, Received, Lost, Duplicated, Reordered, Vanished,
		RecordsPerSecond, MBPerSecond, CommittedRecordsPerSecond, CommittedMBPerSecond, ConsumedRecordsPerSecond,
		AckP50, AckP99, AckP999, AckMax, AckSamples,
		EndToEndP50, EndToEndP99, EndToEndP999, EndToEndMax, EndToEndSamples,
		BrokerCPUPerGB, GeneratorCPUPerGB, BrokerMemory, IdleCPU, StolenCPU,
		LatenessP99, Unavailable, BacklogDrained, CompressionRatio, Start, Window,
		CrossRackMBPerSecond, CrossRackShare, CrossRackReplicationMBPerSecond,
		Descriptors, DiskReadMBPerSecond, WriteAmplification, LogSize, IndexSize, TimeIndexSize, CleanerPasses, MapBytesPerKey,
		DeletedRecordsPerSecond, MemoryDrift, DescriptorDrift, AckP99Drift,
		ISRShrinks, ISRExpansions, AckedAfterFaults, ReadableAfterFaults, ReadableUnderFaults,
	}
}

// Mark qualifies a valid trial.
type Mark string

const (
	// Saturated is a paced trial that fell short of its rate.
	Saturated Mark = "saturated"
	// GeneratorBound is a trial that the load generator limited, not the cluster.
	GeneratorBound Mark = "generator-bound"
)

// Trial is a row of trials.csv.
type Trial struct {
	Number int // its place in Manifest.Order, from 1
	Slot
	Valid   bool
	Note    string // why it is invalid, or a warning
	Marks   []Mark
	Figures map[Metric]float64 // a figure that does not exist is absent
}

var trialColumns = []string{"trial", "configuration", "repeat", "valid", "note", "marks"}

// AxisColumns names the column of each swept setting: its own name, unless a
// trial's column has that already, as repeat does.
func (m *Manifest) AxisColumns() []string {
	var names []string
	for _, axis := range m.Suite.Sweep {
		name := axis.Name
		if slices.Contains(trialColumns, name) {
			name = "setting." + name
		}
		names = append(names, name)
	}
	return names
}

func (m *Manifest) trialsHeader() []string {
	header := append(m.AxisColumns(), trialColumns...)
	for _, metric := range Metrics() {
		header = append(header, string(metric))
	}
	return header
}

func (m *Manifest) trialRow(t Trial) []string {
	var marks []string
	for _, mark := range t.Marks {
		marks = append(marks, string(mark))
	}
	cells := slices.Concat(m.Configurations[t.Configuration-1].Values, []string{
		strconv.Itoa(t.Number), strconv.Itoa(t.Configuration), strconv.Itoa(t.Repeat),
		strconv.FormatBool(t.Valid), t.Note, strings.Join(marks, " "),
	})
	for _, metric := range Metrics() {
		cell := ""
		if v, ok := t.Figures[metric]; ok {
			cell = sheet.Number(v)
		}
		cells = append(cells, cell)
	}
	return cells
}

func (r *Run) addRow(cells *row) error {
	t := Trial{
		Number:  int(cells.integer("trial")),
		Slot:    Slot{Configuration: int(cells.integer("configuration")), Repeat: int(cells.integer("repeat"))},
		Valid:   cells.boolean("valid"),
		Note:    cells.text("note"),
		Figures: map[Metric]float64{},
	}
	for mark := range strings.FieldsSeq(cells.text("marks")) {
		t.Marks = append(t.Marks, Mark(mark))
	}
	for _, metric := range Metrics() {
		if cells.has(string(metric)) {
			t.Figures[metric] = cells.float(string(metric))
		}
	}
	if cells.err != nil {
		return cells.err
	}
	if err := r.checkNext(t); err != nil {
		return err
	}
	r.Trials = append(r.Trials, t)
	return nil
}

func (r *Run) checkNext(t Trial) error {
	done := len(r.Trials)
	if done == len(r.Order) || t.Number != done+1 || t.Slot != r.Order[done] {
		return fmt.Errorf("trial %d (configuration %d, repeat %d) is not the one that %s plans after %d trials",
			t.Number, t.Configuration, t.Repeat, manifestFile, done)
	}
	return nil
}
