package record

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These tests encode and decode with franz-go, which shares no code with this package.

const now = 1_700_000_000_000

var codecs = []Codec{None, Gzip, Snappy, LZ4, Zstd}

func lenient() Rules {
	return Rules{
		MaxBatchBytes: math.MaxInt32, MaxDecodedBytes: math.MaxInt32, AllowZstd: true,
		Now: now, MaxBefore: math.MaxInt64, MaxAfter: math.MaxInt64,
	}
}

// A wireFormat is one way in which clients compress.
type wireFormat struct {
	name     string
	codec    Codec
	compress func([]byte) []byte
}

var wireFormats = []wireFormat{
	{"none", None, bytes.Clone},
	{"gzip", Gzip, franzCompress(kgo.GzipCompression())},
	{"snappy", Snappy, franzCompress(kgo.SnappyCompression())},
	{"xerial", Snappy, func(p []byte) []byte { return xerial.Encode(nil, p) }},
	{"lz4", LZ4, franzCompress(kgo.Lz4Compression())},
	{"zstd", Zstd, franzCompress(kgo.ZstdCompression())},
}

func franzCompress(codec kgo.CompressionCodec) func([]byte) []byte {
	compressor := must(kgo.DefaultCompressor(codec))
	return func(p []byte) []byte {
		out, _ := compressor.Compress(new(bytes.Buffer), p)
		return out
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encodeRecords(records ...kmsg.Record) []byte {
	var out []byte
	for _, r := range records {
		r.Length = 0
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		out = r.AppendTo(out)
	}
	return out
}

// withLength makes a record of arbitrary bytes.
func withLength(body ...byte) []byte {
	return append(binary.AppendVarint(nil, int64(len(body))), body...)
}

func (f wireFormat) batch(count int, records []byte) kmsg.RecordBatch {
	return rawBatch(f.codec, count, f.compress(records))
}

func rawBatch(codec Codec, count int, payload []byte) kmsg.RecordBatch {
	return kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codec), LastOffsetDelta: int32(count - 1),
		FirstTimestamp: now, MaxTimestamp: now, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		NumRecords: int32(count), Records: payload,
	}
}

func seal(b kmsg.RecordBatch) Batch {
	b.Length = int32(len(b.AppendTo(nil)) - 12)
	b.CRC = int32(crc32.Checksum(b.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b.AppendTo(nil)
}

// plain is a record as a consumer sees it.
type plain struct {
	Offset, Timestamp int64
	Key, Value        []byte
	Headers           []kgo.RecordHeader
}

func readOurs(t testing.TB, b Batch) (out []plain) {
	t.Helper()
	for r, err := range b.Records(math.MaxInt) {
		if err != nil {
			t.Fatal(err)
		}
		p := plain{Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
		for key, value := range r.Headers() {
			p.Headers = append(p.Headers, kgo.RecordHeader{Key: string(key), Value: bytes.Clone(value)})
		}
		out = append(out, p)
	}
	return out
}

func readFranz(t testing.TB, b Batch) (out []plain) {
	t.Helper()
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{},
		&kmsg.FetchResponseTopicPartition{RecordBatches: b}, kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil {
		t.Fatal(fetched.Err)
	}
	for _, r := range fetched.Records {
		out = append(out, plain{r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Value, append([]kgo.RecordHeader(nil), r.Headers...)})
	}
	return out
}

func requireSame(t testing.TB, want, got []plain) {
	t.Helper()
	sameBytes := cmp.Comparer(func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) })
	if diff := cmp.Diff(want, got, sameBytes); diff != "" {
		t.Fatalf("records differ (-want +got):\n%.2000s", diff)
	}
}

// randomRecords includes nulls, empty fields, and values larger than the decoder's window.
func randomRecords(rng *rand.Rand) []kmsg.Record {
	field := func(maxSize int) []byte {
		if rng.IntN(5) == 0 {
			return nil
		}
		p := make([]byte, rng.IntN(maxSize))
		for i := range p {
			p[i] = 'a' + byte(rng.IntN(4))
		}
		return p
	}
	records := make([]kmsg.Record, 1+rng.IntN(80))
	for i := range records {
		r := &records[i]
		r.OffsetDelta, r.TimestampDelta64 = int32(i), rng.Int64N(1<<34)-1<<33
		r.Key, r.Value = field(8), field(2000)
		if rng.IntN(100) == 0 {
			r.Value = field(3 * minWindow)
		}
		for range rng.IntN(3) {
			r.Headers = append(r.Headers, kmsg.Header{Key: string(field(4)), Value: field(4)})
		}
	}
	return records
}

func eachRandomBatch(t *testing.T, test func(t *testing.T, b Batch, rng *rand.Rand)) {
	for _, format := range wireFormats {
		t.Run(format.name, func(t *testing.T) {
			for seed := range uint64(12) {
				rng := rand.New(rand.NewPCG(seed, 0))
				records := randomRecords(rng)
				b := format.batch(len(records), encodeRecords(records...))
				b.ProducerID, b.ProducerEpoch, b.FirstSequence = 7, 8, 9
				valid, err := Validate(seal(b), lenient())
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				valid.Stamp(1000, 5)
				test(t, valid, rng)
			}
		})
	}
}

func TestReadsWhatAnotherClientWrites(t *testing.T) {
	eachRandomBatch(t, func(t *testing.T, b Batch, _ *rand.Rand) {
		want := readFranz(t, b)
		requireSame(t, want, readOurs(t, b))
		if got := b.MaxTimestamp(); got != maxTimestampOf(want) {
			t.Fatalf("max timestamp is %d, want %d", got, maxTimestampOf(want))
		}
	})
}

func maxTimestampOf(records []plain) int64 {
	latest := int64(-1)
	for _, r := range records {
		latest = max(latest, r.Timestamp)
	}
	return latest
}

func TestAnotherClientReadsWhatBuilderWrites(t *testing.T) {
	for _, codec := range codecs {
		builder := Builder{Codec: codec}
		var b Batch
		for seed := range uint64(12) {
			var want []plain
			for i, r := range randomRecords(rand.New(rand.NewPCG(seed, 1))) {
				builder.Add(now+r.TimestampDelta64, r.Key, r.Value)
				want = append(want, plain{Offset: int64(i), Timestamp: now + r.TimestampDelta64, Key: r.Key, Value: r.Value})
			}
			b = builder.Build(b)
			requireSame(t, want, readFranz(t, b))
			if valid, err := Validate(bytes.Clone(b), lenient()); err != nil || !bytes.Equal(valid, b) {
				t.Fatalf("%v, seed %d: validation refused or changed the batch: %v", codec, seed, err)
			}
		}
	}
}

func TestBuilderWritesTheSameBytesAsAnotherClient(t *testing.T) {
	want := rawBatch(None, 2, encodeRecords(
		kmsg.Record{Key: []byte("k"), Value: make([]byte, 200)},
		kmsg.Record{OffsetDelta: 1, TimestampDelta64: -70, Key: []byte{}},
	))
	want.ProducerID, want.ProducerEpoch, want.FirstSequence = 7, 8, 9
	builder := Builder{Producer: &Producer{ID: 7, Epoch: 8, BaseSequence: 9}}
	builder.Add(now, []byte("k"), make([]byte, 200))
	builder.Add(now-70, []byte{}, nil)
	if got := builder.Build(nil); !bytes.Equal(got, seal(want)) {
		t.Fatalf("got  %x\nwant %x", got, seal(want))
	}
}

func TestRecompressChangesOnlyTheCodec(t *testing.T) {
	eachRandomBatch(t, func(t *testing.T, b Batch, rng *rand.Rand) {
		to := codecs[rng.IntN(len(codecs))]
		out := must(Recompress(b, to, math.MaxInt))
		requireSame(t, readFranz(t, b), readFranz(t, out))
		if out.Codec() != to || identityOf(out) != identityOf(b) {
			t.Fatalf("got %v %v, want %v %v", out.Codec(), identityOf(out), to, identityOf(b))
		}
	})
}

// identityOf lists what no rewrite may change.
func identityOf(b Batch) [7]int64 {
	return [7]int64{
		b.BaseOffset(), b.LastOffset(), int64(b.LeaderEpoch()),
		b.ProducerID(), int64(b.ProducerEpoch()), int64(b.BaseSequence()), int64(b.LastSequence()),
	}
}

func TestFilterKeepsOffsetsTimestampsHeadersAndCodec(t *testing.T) {
	eachRandomBatch(t, func(t *testing.T, b Batch, rng *rand.Rand) {
		keep := func(index int, offset int64) bool { return index%3 == 0 && offset%2 == 0 }
		want := slices.DeleteFunc(readFranz(t, b), func(r plain) bool { return !keep(int(r.Offset-b.BaseOffset()), r.Offset) })
		filter := Filter{Keep: keep, SetHorizon: rng.IntN(2) == 0, Horizon: now + 1<<40}
		prefix := append(make([]byte, 0, 6+rng.IntN(2*len(b))), "before"...)

		after, kept := bytes.CutPrefix(must(filter.Apply(prefix, b)), []byte("before"))
		out := Batch(after)
		requireSame(t, want, readFranz(t, out))
		if !kept || out.Codec() != b.Codec() || identityOf(out) != identityOf(b) || out.MaxTimestamp() != maxTimestampOf(want) {
			t.Fatalf("header %x became %x", b[:HeaderSize], out[:HeaderSize])
		}
		if horizon, set := out.DeleteHorizon(); set != filter.SetHorizon || set && horizon != filter.Horizon {
			t.Fatalf("horizon is %d, %v after %+v", horizon, set, filter)
		}
	})
}

func TestFilteringEverythingLeavesAnUncompressedHeader(t *testing.T) {
	eachRandomBatch(t, func(t *testing.T, b Batch, _ *rand.Rand) {
		out := Batch(must(Filter{Keep: func(int, int64) bool { return false }}.Apply(nil, b)))
		if len(out) != HeaderSize || out.Codec() != None || out.Verify() != nil || identityOf(out) != identityOf(b) {
			t.Fatalf("header %x became %x", b[:HeaderSize], out)
		}
		requireSame(t, nil, append(readOurs(t, out), readFranz(t, out)...))
	})
}
