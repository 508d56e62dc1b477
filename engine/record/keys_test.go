package record

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// requireKeysAgree holds EachKey to Records, in what it shows and in how it fails.
func requireKeysAgree(t testing.TB, b Batch) {
	t.Helper()
	type keyed struct {
		offset             int64
		key                string
		nullKey, nullValue bool
	}
	var got, want []keyed
	var wantErr error
	for r, err := range b.Records(math.MaxInt) {
		if wantErr = err; err == nil {
			want = append(want, keyed{r.Offset, string(r.Key), r.Key == nil, r.Value == nil})
		}
	}
	err := b.EachKey(func(offset int64, key []byte, nullValue bool) error {
		got = append(got, keyed{offset, string(key), key == nil, nullValue})
		return nil
	})
	if !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("got %v, %v; want %v, %v", got, err, want, wantErr)
	}
}

func TestEachKeyAgreesWithRecords(t *testing.T) {
	eachRandomBatch(t, func(t *testing.T, b Batch, _ *rand.Rand) { requireKeysAgree(t, b) })
	for _, c := range badRecords {
		requireKeysAgree(t, seal(rawBatch(None, c.count, c.records)))
	}
}

func TestEachKeyAgreesWithRecordsWhereNumbersWiden(t *testing.T) {
	var records []kmsg.Record
	for _, n := range []int{0, 1, 63, 64, 8180, 8191, 8192} {
		field := make([]byte, n)
		records = append(records,
			kmsg.Record{Key: field, Value: []byte{}}, kmsg.Record{Key: []byte{}, Value: field},
			kmsg.Record{Key: []byte("k"), Value: []byte("v"), OffsetDelta: int32(n)},
			kmsg.Record{Key: []byte("k"), Value: []byte("v"), TimestampDelta64: int64(n)},
			kmsg.Record{Key: []byte("k"), Value: []byte("v"), TimestampDelta64: -int64(n)})
	}
	requireKeysAgree(t, seal(rawBatch(None, len(records), encodeRecords(records...))))
}

func TestEachKeyAgreesWithRecordsWhateverByteIsDamaged(t *testing.T) {
	sound := encodeRecords(keyed(0, 0), kmsg.Record{OffsetDelta: 100, Key: []byte("key"), Value: make([]byte, 70)}, keyed(101, 100))
	for at := range sound {
		for value := range 256 {
			damaged := bytes.Clone(sound)
			damaged[at] = byte(value)
			requireKeysAgree(t, seal(rawBatch(None, 3, damaged)))
		}
	}
}
