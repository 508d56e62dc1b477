//go:build interop

package interop

import (
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
)

const (
	historyRounds, recordsPerRound = 10, 40
	// rollSettings roll a segment for each round of a history, and index every batch.
	rollSettings    = "segment.ms=60000 index.interval.bytes=1"
	compactSettings = rollSettings + " cleanup.policy=compact min.cleanable.dirty.ratio=0"
)

// A history is what was written to a partition, in the form "offset key value".
type history struct {
	all []string
	// compacted is what a cleaner leaves: the last record of each key, and the active segment.
	compacted []string
}

// writeHistory writes rounds of records, each in a codec and a segment of its
// own. Keys repeat, some values are null, and a last round holds one record.
func (b bootstrap) writeHistory(topic string, transactional bool) (h history) {
	b.t.Helper()
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now()
	last := map[string]string{}
	for round := range historyRounds + 1 {
		records := make([]*kgo.Record, recordsPerRound)
		for i, value := range numbered(fmt.Sprint(round), recordsPerRound) {
			records[i] = &kgo.Record{Topic: topic, Key: fmt.Append(nil, "key-", random.IntN(150)), Timestamp: began.Add(time.Duration(round) * 2 * time.Minute)}
			if random.IntN(20) > 0 {
				records[i].Value = []byte(value)
			}
		}
		if round == historyRounds {
			records, records[0].Key = records[:1], []byte("last")
		}
		b.writeRound(records, codecs[round%len(codecs)], transactional && round == 1)
		for _, r := range records {
			last[string(r.Key)] = line(r.Offset, r.Key, r.Value)
			h.all = append(h.all, last[string(r.Key)])
		}
	}
	h.compacted = slices.DeleteFunc(slices.Clone(h.all), func(l string) bool { return last[strings.Fields(l)[1]] != l })
	return h
}

func (b bootstrap) writeRound(records []*kgo.Record, codec record.Codec, transactional bool) {
	b.t.Helper()
	options := []kgo.Opt{kgo.ProducerBatchCompression(franzCodecs[codec]), kgo.ProducerBatchMaxBytes(3000)}
	if transactional {
		options = append(options, kgo.TransactionalID(records[0].Topic))
	}
	client := b.client(options...)
	if transactional {
		testkit.Must(b.t, client.BeginTransaction())
	}
	testkit.Must(b.t, client.ProduceSync(testkit.Bounded(b.t, patience), records...).FirstErr())
	if transactional {
		testkit.Must(b.t, client.EndTransaction(testkit.Bounded(b.t, patience), kgo.TryCommit))
		await(b.t, "the commit marker is written", func() bool {
			ends, err := b.admin().ListEndOffsets(testkit.Bounded(b.t, patience), records[0].Topic)
			testkit.Must(b.t, err)
			return ends[records[0].Topic][0].Offset > records[len(records)-1].Offset+1
		})
	}
}

func line(offset int64, key, value []byte) string {
	if value == nil {
		value = []byte("null")
	}
	return fmt.Sprintf("%d %s %s", offset, key, value)
}

func (b bootstrap) kcatLines(topic string) []string {
	lines := b.kcat("-C -e -Z -X fetch.wait.max.ms=10 -t", topic, "-f", `%o %k %s\n`).run().stdout
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(lines, "NULL", "null")), "\n")
}

func (b bootstrap) awaitCompaction(topic string, h history) {
	b.t.Helper()
	await(b.t, "kcat reads just what compaction should leave", func() bool { return slices.Equal(b.kcatLines(topic), h.compacted) })
}

func TestKafkaReadsOurSegmentsAndConsumersCrossTheirGaps(t *testing.T) {
	t.Parallel()
	own := ownCluster(t, 3, "log.cleaner.backoff.ms=100")
	b := own.at(t)
	plain := b.writeHistory(b.createTopic("plain", 1, strings.Fields(rollSettings)...), false)
	cleaned := b.writeHistory(b.createTopic("cleaned", 1, strings.Fields(compactSettings)...), false)
	b.awaitCompaction("cleaned", cleaned)

	read := b.tool("console-consumer --topic cleaned --partition 0 --offset earliest --max-messages", fmt.Sprint(len(cleaned.compacted)),
		"--formatter-property", "print.offset=true", "--formatter-property", "print.key=true", "--formatter-property", "key.separator= ").succeed()
	wantEqual(t, "what Java read", strings.Split(strings.TrimSpace(strings.ReplaceAll(read.stdout, "Offset:", "")), "\n"), cleaned.compacted)

	nodes, leader := own.get(t), b.partition("cleaned").Leader
	testkit.Must(t, nodes.Stop(testkit.Bounded(t, patience)))
	data := nodes.Nodes()[leader-1].DataDir()
	folders := []string{filepath.Join(data, "plain-0"), filepath.Join(data, "cleaned-0")}

	deep := dumpLog(t, "--deep-iteration", folders, "*.log").neverPrints(`isvalid: false|invalid bytes`)
	wantEqual(t, "records", strings.Count(deep.stdout, "\n| offset: "), len(plain.all)+len(cleaned.compacted))
	for _, codec := range codecs {
		deep.prints("compresscodec: " + codec.String())
	}
	// The tool reports the gaps that compaction leaves, and each segment that begins above 0.
	wantEqual(t, "complaints", regexp.MustCompile(`(?m)^(Non-consecutive offsets in .*|  -1 is followed by \d+)\n`).
		ReplaceAllString(withoutGapsIn(deep.stderr, folders[1]), ""), "")
	wantEqual(t, "complaints", dumpLog(t, "--verify-index-only", folders, "*index").stderr, "")
	sanity := dumpLog(t, "--index-sanity-check", folders, "*index").prints(`\.index passed sanity check`, `\.timeindex passed sanity check`)
	wantEqual(t, "complaints", sanity.stderr, "")
}

func dumpLog(t testing.TB, mode string, folders []string, pattern string) outcome {
	t.Helper()
	var files []string
	for _, folder := range folders {
		found, err := filepath.Glob(filepath.Join(folder, pattern))
		testkit.Must(t, err)
		files = append(files, found...)
	}
	return kafkaTool(t, "dump-log", mode, "--files", strings.Join(files, ",")).run()
}

func withoutGapsIn(stderr, folder string) string {
	return regexp.MustCompile(`Non-consecutive offsets in `+regexp.QuoteMeta(folder)+`.*\n(  -?\d+ is followed by \d+\n)+`).ReplaceAllString(stderr, "")
}

func TestWeReadKafkasSegmentsAndChangeNothing(t *testing.T) {
	t.Parallel()
	own := startOwn(t, oracle.spec)
	b := own.at(t)
	plain := b.writeHistory(b.createTopic("plain", 1, strings.Fields(rollSettings)...), true)
	cleaned := b.writeHistory(b.createTopic("cleaned", 1, strings.Fields(compactSettings)...), true)
	b.awaitCompaction("cleaned", cleaned)
	testkit.Must(t, own.get(t).Stop(testkit.Bounded(t, patience)))

	for topic, want := range map[string][]string{"plain": plain.all, "cleaned": cleaned.compacted} {
		folder := filepath.Join(own.get(t).Nodes()[0].DataDir(), topic+"-0")
		before := snapshot(t, folder)
		lines, controls := readFolder(t, folder)
		wantEqual(t, topic+" records", lines, want)
		wantEqual(t, topic+" control batches", controls, 1)
		dump := program(t, highwater, "dump", "--records", folder).run().prints("control")
		for _, codec := range codecs {
			dump.prints(codec.String())
		}
		wantEqual(t, topic+" records in the dump", strings.Count(dump.stdout, "key-"), len(want)-1)
		wantEqual(t, topic+" files", snapshot(t, folder), before)
	}
}

func readFolder(t testing.TB, folder string) (lines []string, controlBatches int) {
	t.Helper()
	log, err := engine.OpenReadOnly(folder)
	testkit.Must(t, err)
	defer log.Close()
	testkit.Must(t, log.Damage())
	for offset := log.StartOffset(); offset < log.EndOffset(); {
		span, err := log.Read(offset, log.EndOffset(), 1, true)
		testkit.Must(t, err)
		batch := make(record.Batch, span.Len())
		_, err = span.ReadAt(batch, 0)
		span.Release()
		testkit.Must(t, err)
		testkit.Must(t, batch.Verify())
		if offset = batch.LastOffset() + 1; batch.IsControl() {
			controlBatches++
			continue
		}
		for r, err := range batch.Records(math.MaxInt32) {
			testkit.Must(t, err)
			lines = append(lines, line(r.Offset, r.Key, r.Value))
		}
	}
	return lines, controlBatches
}

// snapshot maps each file in a folder, and the folder itself, to its time and content.
func snapshot(t testing.TB, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testkit.Must(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if !info.IsDir() {
			content, err = os.ReadFile(path)
		}
		files[path] = fmt.Sprint(info.ModTime(), string(content))
		return err
	}))
	return files
}
