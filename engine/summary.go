package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// A summary spares recovery the reading of a segment. It is written only after
// the segment and all before it are synced, so the last summary is also the
// log's recovery point.
type summary struct {
	summaryHeader
	history []byte // encoded, as it stands after the segment's last batch
}

type summaryHeader struct {
	Tally tally
	// End is the base of the next segment, which may lie beyond Tally.Next in a
	// compacted log. It is stillActive in the summary left by Close.
	End            int64
	Modified       int64 // of the .log file
	Offsets, Times indexSum
}

const stillActive = -1

var errBadSummary = errors.New("summary fails its checksum")

func (s *summary) sealed() bool { return s != nil && s.End != stillActive }

func (s *summary) extent() extent {
	return extent{tally: s.Tally, offsets: index{written: s.Offsets}, times: index{written: s.Times}}
}

// encodeSummary describes the extent that the file at logPath holds.
func (f folder) encodeSummary(logPath string, e extent, end int64, history []byte) ([]byte, error) {
	info, err := f.fs.Stat(logPath)
	if err != nil {
		return nil, err
	}
	data := appendFixed(nil, &summaryHeader{e.tally, end, info.Modified, e.offsets.sum(), e.times.sum()})
	data = append(data, history...)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), nil
}

// readSummary returns a [DamageError] unless the file is a whole summary of the
// segment with this base.
func (f folder) readSummary(base int64, suffix string) (*summary, error) {
	path := f.segmentPath(base, suffix)
	data, err := vfs.ReadFile(f.fs, path)
	if err != nil {
		return nil, err
	}
	var s summary
	body := data[:max(len(data)-crc32.Size, 0)]
	n, err := binary.Decode(body, binary.BigEndian, &s.summaryHeader)
	if err != nil || s.Tally.Base != base || crc32.Checksum(body, castagnoli) != binary.BigEndian.Uint32(data[len(body):]) {
		return nil, &DamageError{File: path, Cause: errBadSummary}
	}
	s.history = body[n:]
	return &s, nil
}

// usableSummary returns nil for a summary that is missing or damaged.
func (f folder) usableSummary(base int64) (*summary, error) {
	s, err := f.readSummary(base, summarySuffix)
	if errors.Is(err, fs.ErrNotExist) || isDamage(err) {
		return nil, nil
	}
	return s, err
}

// A history is what a log remembers of its batches beyond their bytes.
type history struct {
	epochs    epochs
	producers producers
}

type storedProducer struct {
	ID int64
	P  producer
}

func (h *history) observe(b record.Batch, now int64) {
	h.epochs.assign(b.LeaderEpoch(), b.BaseOffset())
	h.producers.observe(b, now)
}

func (h *history) encode() []byte {
	stored := make([]storedProducer, 0, len(h.producers))
	for _, id := range slices.Sorted(maps.Keys(h.producers)) {
		stored = append(stored, storedProducer{id, h.producers[id]})
	}
	return appendList(appendList(nil, h.epochs), stored)
}

// decodeHistory takes no bytes at all for the history of a new log.
func decodeHistory(data []byte) (h history, err error) {
	if len(data) == 0 {
		return h, nil
	}
	if h.epochs, data, err = decodeList[epochStart](data); err != nil {
		return h, err
	}
	stored, _, err := decodeList[storedProducer](data)
	h.producers = make(producers, len(stored))
	for _, s := range stored {
		if s.P.Count < 1 || s.P.Count > producerWindow {
			return h, fmt.Errorf("summary holds %d batches of producer %d", s.P.Count, s.ID)
		}
		h.producers[s.ID] = s.P
	}
	return h, err
}

func appendFixed[T any](data []byte, value T) []byte {
	data, err := binary.Append(data, binary.BigEndian, value)
	if err != nil {
		panic(err) // The type has a field of no fixed size.
	}
	return data
}

func appendList[T any](data []byte, list []T) []byte {
	return appendFixed(binary.BigEndian.AppendUint32(data, uint32(len(list))), list)
}

func decodeList[T any](data []byte) (list []T, rest []byte, err error) {
	if len(data) < 4 || int64(binary.BigEndian.Uint32(data)) > int64(len(data)) {
		return nil, nil, errors.New("summary ends inside a list")
	}
	list = make([]T, binary.BigEndian.Uint32(data))
	n, err := binary.Decode(data[4:], binary.BigEndian, list)
	return list, data[4+n:], err
}
