package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// zeros returns a valid batch of records whose values are zeros, without ever
// holding them all.
func zeros(codec Codec, count, valueSize int) Batch {
	fields := append(appendBytes(appendBytes(nil, nil), make([]byte, valueSize)), 0)
	e := newEncoder(seal(rawBatch(codec, count, nil)), codec)
	for i := range count {
		e.write(appendPrefix(nil, 0, int64(i), len(fields)))
		e.write(fields)
	}
	return e.close().finish()
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestDecodedSizeIsCappedExactly(t *testing.T) {
	records := encodeRecords(kmsg.Record{Value: make([]byte, 200_000)})
	for _, format := range wireFormats[1:] {
		b, rules := seal(format.batch(1, records)), lenient()
		rules.MaxDecodedBytes = len(records)
		must(Validate(b, rules))
		rules.MaxDecodedBytes--
		requireRefused(t, b, rules, ErrTooLarge, fmt.Sprint(rules.MaxDecodedBytes))
		if _, err := Recompress(b, None, rules.MaxDecodedBytes); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: recompressing gave %v", format.name, err)
		}
	}
}

func TestBombIsValidatedWithoutHoldingIt(t *testing.T) {
	const decoded = 40 << 20
	for _, codec := range codecs[1:] {
		bomb := zeros(codec, decoded>>16, 1<<16)
		if spent := allocatedBy(func() { must(Validate(bomb, lenient())) }); spent > decoded/3 {
			t.Errorf("%v: allocated %d bytes for %d decoded", codec, spent, decoded)
		}
	}
}

func TestDeclaredSizesCostNoMemory(t *testing.T) {
	zstdOf := wireFormats[5].compress
	hugeWindow := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 0x09, 0, 0, 0}
	for _, c := range []struct {
		batch kmsg.RecordBatch
		want  error
		cause string
	}{
		{rawBatch(Zstd, 1, zstdOf(append(binary.AppendVarint(nil, 1<<30), make([]byte, 1<<20)...))), ErrTooLarge, "compressed record"},
		{rawBatch(Zstd, 1, zstdOf(binary.AppendVarint(nil, 90<<20))), ErrInvalid, "past the end"},
		{rawBatch(Zstd, 1, hugeWindow), ErrTooLarge, "window"},
		{rawBatch(Snappy, 1, binary.AppendUvarint(nil, 90<<20)), ErrInvalid, "cannot hold"},
	} {
		b := seal(c.batch)
		if spent := allocatedBy(func() { requireRefused(t, b, lenient(), c.want, c.cause) }); spent > 10<<20 {
			t.Errorf("%s: allocated %d bytes for a batch of %d", c.cause, spent, len(b))
		}
	}
}

func TestLargeRecordsAndWindowsAreAccepted(t *testing.T) {
	records := encodeRecords(kmsg.Record{Value: make([]byte, light.maxPiece+1)})
	var wide bytes.Buffer
	w := must(zstd.NewWriter(&wide, zstd.WithWindowSize(2*int(light.maxHistory))))
	must(w.Write(records))
	must(0, w.Close())
	batches := []kmsg.RecordBatch{rawBatch(Zstd, 1, wide.Bytes())}
	for _, format := range wireFormats {
		batches = append(batches, format.batch(1, records))
	}
	for _, b := range batches {
		if got := readOurs(t, must(Validate(seal(b), lenient()))); len(got[0].Value) != light.maxPiece+1 {
			t.Errorf("%v: read a value of %d bytes", Codec(b.Attributes), len(got[0].Value))
		}
	}
}

func TestOrdinaryBatchesPassWhileABombIsDecoded(t *testing.T) {
	err := heavy.run(func(*tier) error {
		_, err := Validate(zeros(Zstd, 100, 1000), lenient())
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRecompressingABombIsRefused(t *testing.T) {
	if _, err := Recompress(zeros(Zstd, 101, 1<<20), None, math.MaxInt); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	const count = 5000
	for _, codec := range codecs {
		b := zeros(codec, count, 10)
		allocations := testing.AllocsPerRun(10, func() {
			for _, err := range must(Validate(b, lenient())).Records(math.MaxInt) {
				must(0, err)
			}
		})
		// A pooled decoder may have to be made anew; an uncompressed batch needs none.
		if allocations > count/50 || codec == None && allocations > 0 {
			t.Errorf("%v: %v allocations for %d records", codec, allocations, count)
		}
	}
}
