package record

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func keyed(offsetDelta int32, timestampDelta int64) kmsg.Record {
	return kmsg.Record{OffsetDelta: offsetDelta, TimestampDelta64: timestampDelta, Key: []byte("k"), Value: []byte("v")}
}

func requireRefused(t *testing.T, buf []byte, rules Rules, want error, cause string) {
	t.Helper()
	before := bytes.Clone(buf)
	_, err := Validate(buf, rules)
	if !errors.Is(err, want) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %v naming %q", err, want, cause)
	}
	if !bytes.Equal(buf, before) {
		t.Error("a refused batch was changed")
	}
}

// Varints are zigzag: 0 is 0, 1 is -1, 2 is 1, 4 is 2.
var badRecords = []struct {
	name    string
	count   int
	records []byte
	want    error
	cause   string
}{
	{"fewer than declared", 2, encodeRecords(keyed(0, 0)), ErrInvalid, "record 2 of 2 is missing"},
	{"more than declared", 1, encodeRecords(keyed(0, 0), keyed(1, 0)), ErrInvalid, "bytes remain"},
	{"huge count", math.MaxInt32, encodeRecords(keyed(0, 0)), ErrInvalid, "is missing"},
	{"repeated offset", 2, encodeRecords(keyed(0, 0), keyed(0, 0)), ErrInvalid, "offset delta 0, not 1"},
	{"skipped offset", 2, encodeRecords(keyed(0, 0), keyed(2, 0)), ErrInvalid, "offset delta 2, not 1"},
	{"negative length", 1, []byte{1, 0, 0, 0, 1, 1, 0}, ErrInvalid, "malformed length"},
	{"overlong length", 1, []byte{0x8c, 0x80, 0x80, 0x80, 0x10, 0, 0, 0, 1, 1, 0}, ErrInvalid, "malformed length"},
	{"cut record", 1, encodeRecords(keyed(0, 0))[:5], ErrInvalid, "past the end of the batch"},
	{"endless timestamp", 1, withLength(bytes.Repeat([]byte{0x80}, 20)...), ErrInvalid, "malformed timestamp"},
	{"cut key", 1, withLength(0, 0, 0, 8, 'k'), ErrInvalid, "key or value"},
	{"cut value", 1, withLength(0, 0, 0, 0, 8, 'v'), ErrInvalid, "key or value"},
	{"no header count", 1, withLength(0, 0, 0, 0, 0), ErrInvalid, "header count"},
	{"negative header count", 1, withLength(0, 0, 0, 0, 0, 1), ErrInvalid, "header count"},
	{"missing header", 1, withLength(0, 0, 0, 0, 0, 4, 0, 0), ErrInvalid, "header that runs past"},
	{"null header key", 1, withLength(0, 0, 0, 0, 0, 2, 1, 0), ErrInvalid, "null key"},
	{"slack in a record", 1, withLength(0, 0, 0, 0, 0, 0, 0, 0), ErrInvalid, "2 bytes after"},
	{"null key", 2, encodeRecords(keyed(0, 0), kmsg.Record{OffsetDelta: 1}), ErrInvalid, "record 2 has no key"},
	{"too late", 2, encodeRecords(keyed(0, 10), keyed(1, 11)), ErrTimestamp, "record 2"},
	{"too early", 2, encodeRecords(keyed(0, -20), keyed(1, -21)), ErrTimestamp, "record 2"},
	{"far enough to overflow", 1, encodeRecords(keyed(0, math.MinInt64)), ErrTimestamp, "record 1"},
}

func TestBadRecordsAreRefusedUnderEveryCodec(t *testing.T) {
	rules := lenient()
	rules.RequireKeys, rules.MaxBefore, rules.MaxAfter = true, 20, 10
	for _, format := range wireFormats {
		for _, c := range badRecords {
			t.Run(format.name+"/"+c.name, func(t *testing.T) {
				requireRefused(t, seal(format.batch(c.count, c.records)), rules, c.want, c.cause)
			})
		}
	}
}

func TestBadHeadersAreRefused(t *testing.T) {
	type header = kmsg.RecordBatch
	for cause, c := range map[string]struct {
		spoil func(*header)
		want  error
	}{
		"magic is 1":                   {func(b *header) { b.Magic = 1 }, ErrOldFormat},
		"magic is 3":                   {func(b *header) { b.Magic = 3 }, ErrCorrupt},
		"base offset is 5":             {func(b *header) { b.FirstOffset = 5 }, ErrInvalid},
		"count is 0":                   {func(b *header) { b.NumRecords, b.LastOffsetDelta, b.Records = 0, -1, nil }, ErrInvalid},
		"count is -1":                  {func(b *header) { b.NumRecords, b.LastOffsetDelta = -1, -2 }, ErrInvalid},
		"offset delta 4":               {func(b *header) { b.LastOffsetDelta = 4 }, ErrInvalid},
		"control":                      {func(b *header) { b.Attributes = 0x20 }, ErrInvalid},
		"transactions are unsupported": {func(b *header) { b.Attributes = 0x10 }, ErrInvalid},
		"LogAppendTime":                {func(b *header) { b.Attributes = 0x08 }, ErrTimestamp},
		"negative sequence":            {func(b *header) { b.ProducerID = 3 }, ErrInvalid},
		"codec(5)":                     {func(b *header) { b.Attributes = 5 }, ErrCodec},
		"version 7":                    {func(b *header) { b.Attributes = 4 }, ErrCodec},
		"limit of 100":                 {func(b *header) { b.Records = make([]byte, 40) }, ErrTooLarge},
	} {
		rules := lenient()
		rules.AllowZstd, rules.MaxBatchBytes, rules.LogAppendTime = false, 100, true
		b := rawBatch(None, 1, encodeRecords(keyed(0, 0)))
		c.spoil(&b)
		requireRefused(t, seal(b), rules, c.want, cause)
	}
}

func TestOnlyOneWholeIntactBatchIsAccepted(t *testing.T) {
	good := Single(now, []byte("k"), []byte("v"))
	requireRefused(t, slices.Concat(good, good), lenient(), ErrInvalid, "exactly one batch")
	for size := range len(good) {
		requireRefused(t, good[:size], lenient(), ErrInvalid, "no whole batch")
	}
	for at := atCRC; at < len(good); at++ {
		flipped := bytes.Clone(good)
		flipped[at] ^= 1
		requireRefused(t, flipped, lenient(), ErrCorrupt, "CRC")
	}
	for _, length := range []int32{math.MinInt32, -1, 0, HeaderSize - 13} {
		short := slices.Clone(good)
		short.setInt32(atLength, length)
		requireRefused(t, short, lenient(), ErrCorrupt, "less than a header")
	}
}

func TestDamagedCompressionIsRefused(t *testing.T) {
	for _, format := range wireFormats[1:] {
		payload := format.compress(encodeRecords(keyed(0, 0), keyed(1, 0)))
		for size := range len(payload) {
			requireRefused(t, seal(rawBatch(format.codec, 2, payload[:size])), lenient(), ErrInvalid, "")
		}
		requireRefused(t, seal(rawBatch(format.codec, 2, append(payload, 1, 2))), lenient(), ErrInvalid, "")
	}
}

func TestCompressionThatJavaCannotReadIsRefused(t *testing.T) {
	lz4 := wireFormats[4].compress
	first, second := encodeRecords(keyed(0, 0)), encodeRecords(keyed(1, 0))
	requireRefused(t, seal(rawBatch(LZ4, 2, append(lz4(first), lz4(second)...))), lenient(), ErrInvalid, "does not end")

	linked := lz4(first)
	linked[len(lz4Magic)] &^= lz4IndependentFlag
	requireRefused(t, seal(rawBatch(LZ4, 1, linked)), lenient(), ErrInvalid, "independent blocks")

	// A literal and two copies of zeros. In S2 alone, distance 0 repeats the last distance.
	block := func(distance byte) []byte { return []byte{15, 6 << 2, 28, 0, 0, 0, 1, 16, 0, 1, 1, 1, distance} }
	must(Validate(seal(rawBatch(Snappy, 1, block(1))), lenient()))
	requireRefused(t, seal(rawBatch(Snappy, 1, block(0))), lenient(), ErrInvalid, "snappy")
}

func TestMissingTimestampIsExemptFromLimits(t *testing.T) {
	rules := lenient()
	rules.MaxBefore = 0
	if b, err := Validate(Single(-1, nil, nil), rules); err != nil || b.MaxTimestamp() != -1 {
		t.Fatal(err)
	}
}

func TestLogAppendTimeOverridesEveryTimestamp(t *testing.T) {
	rules := lenient()
	rules.LogAppendTime, rules.Now, rules.MaxBefore = true, now+500, 0
	for _, format := range wireFormats {
		b := must(Validate(seal(format.batch(2, encodeRecords(keyed(0, -9), keyed(1, 9000)))), rules))
		want := []plain{{0, rules.Now, []byte("k"), []byte("v"), nil}, {1, rules.Now, []byte("k"), []byte("v"), nil}}
		requireSame(t, want, readFranz(t, b))
		requireSame(t, want, readOurs(t, b))
	}
}

func TestProducerCannotPassItsTimeOffAsTheBrokers(t *testing.T) {
	claimed := rawBatch(None, 1, encodeRecords(keyed(0, -9)))
	claimed.Attributes = logAppendTimeBit
	if b := must(Validate(seal(claimed), lenient())); b.IsLogAppendTime() || b.MaxTimestamp() != now-9 || b.Verify() != nil {
		t.Fatalf("the header is %x", b[:HeaderSize])
	}
}

func TestNextSplitsBatchesAndReportsAPartialOne(t *testing.T) {
	first, second := Single(now, nil, []byte("1")), Single(now, nil, []byte("22"))
	for size := range len(second) {
		b, rest, err := Next(slices.Concat(first, second[:size]))
		if err != nil || !bytes.Equal(b, first) || len(rest) != size {
			t.Fatalf("got %x, %x, %v", b, rest, err)
		}
		if _, _, err := Next(rest); !errors.Is(err, ErrPartial) {
			t.Fatalf("%d bytes of a batch: got %v", size, err)
		}
	}
}

func TestSequenceWrapsToZero(t *testing.T) {
	builder := Builder{Producer: &Producer{BaseSequence: math.MaxInt32 - 1}}
	for range 4 {
		builder.Add(now, nil, nil)
	}
	if got := builder.Build(nil).LastSequence(); got != 1 {
		t.Fatalf("got %d, want 1", got)
	}
}

func TestCodecsHaveKafkasNames(t *testing.T) {
	for codec, want := range map[Codec]string{None: "none", Gzip: "gzip", Snappy: "snappy", LZ4: "lz4", Zstd: "zstd", 5: "codec(5)"} {
		if got := codec.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
