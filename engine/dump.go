package engine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// Dump prints and verifies a segment's file, a partition's folder or a data
// folder, written by highwater or by Kafka, and with records prints every record
// too. It changes nothing and takes no lock, so a broker may be running. It goes
// on past damage, and returns an error if it met any.
func Dump(w io.Writer, path string, records bool) error {
	return dump(vfs.OS, w, path, records)
}

type dumper struct {
	fs      vfs.FS
	out     *bufio.Writer // keeps the first write error for Flush
	records bool

	files, problems int
	first           error
	next            int64 // the offset after the last batch of this folder
}

func dump(fsys vfs.FS, w io.Writer, path string, records bool) error {
	info, err := fsys.Stat(path)
	if err != nil {
		return err
	}
	d := &dumper{fs: fsys, out: bufio.NewWriter(w), records: records}
	if info.IsDir {
		d.folder(filepath.Clean(path), true)
	} else {
		d.report(d.file(path))
	}
	switch err := d.out.Flush(); {
	case err != nil:
		return err
	case d.problems > 1:
		return fmt.Errorf("%w (and %d more problems)", d.first, d.problems-1)
	case d.files == 0 && d.first == nil && info.IsDir:
		if _, err := fsys.Stat(filepath.Join(path, identityFile)); err != nil {
			return fmt.Errorf("%s holds no segment (*.log, *.index, *.timeindex) and no partition's folder", path)
		}
	}
	return d.first
}

func (d *dumper) printf(format string, args ...any) { fmt.Fprintf(d.out, format, args...) }

func (d *dumper) report(err error) {
	if err == nil {
		return
	}
	d.printf("ERROR: %v\n", err)
	if d.problems++; d.first == nil {
		d.first = err
	}
}

// folder dumps the segments in a folder and, if asked, in its partitions' folders.
func (d *dumper) folder(dir string, descend bool) {
	names, err := d.fs.List(dir)
	d.report(unlessGone(err))
	d.next = 0
	for _, name := range names {
		path := filepath.Join(dir, name)
		switch _, suffix, _ := parseSegmentName(name); suffix {
		case logSuffix, indexSuffix, timeIndexSuffix, summarySuffix:
			d.report(unlessGone(d.file(path)))
		case "":
			_, partition := parsePartitionID(name)
			if info, err := d.fs.Stat(path); err == nil && info.IsDir && descend && partition {
				d.folder(path, false)
			}
		}
	}
}

// unlessGone forgives a file that a running broker deleted since it was listed.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (d *dumper) file(path string) error {
	f := folder{d.fs, filepath.Dir(path)}
	base, suffix, named := parseSegmentName(filepath.Base(path))
	d.files++
	switch {
	case suffix == indexSuffix || suffix == timeIndexSuffix:
		return d.index(f, base, suffix)
	case suffix == summarySuffix:
		return d.summary(f, base)
	case filepath.Ext(path) == logSuffix || filepath.Ext(path) == damagedSuffix:
		return f.withFile(path, vfs.ReadOnly, func(file vfs.File) error { return d.log(file, path, base, named) })
	}
	return fmt.Errorf("%s is not a segment's file: expected *.log, or a base offset of 20 digits and .index, .timeindex or .summary", path)
}

func (d *dumper) log(file vfs.File, path string, base int64, named bool) error {
	size, err := file.Size()
	if err != nil {
		return err
	}
	d.printf("%s\n", path)
	s := newScanner(file, path, size, scanChunk)
	defer s.close()
	var batches, records int64
	defer func() { d.printf("total batches=%d records=%d bytes=%d\n", batches, records, s.position) }()
	for d.next = max(d.next, base); s.more(); {
		b, err := s.whole()
		if errors.Is(err, record.ErrPartial) {
			if now, _ := file.Size(); now != size {
				return nil // A running broker was writing this batch.
			}
		}
		if err != nil {
			return err
		}
		if !rises(b, d.next) || named && b.LastOffset()-base > maxOffsetSpan {
			d.report(s.damage(fmt.Errorf("offsets %d to %d do not belong after %d", b.BaseOffset(), b.LastOffset(), d.next-1)))
		}
		if err := d.batch(b, s.position); err != nil {
			d.report(s.damage(err))
		} else {
			records += int64(b.Count())
		}
		batches++
		d.next = max(b.LastOffset()+1, 0)
		s.skip(b)
	}
	return nil
}

func (d *dumper) batch(b record.Batch, position int64) error {
	verdict := b.Verify()
	d.printf("batch offsets=%d-%d records=%d position=%d size=%d epoch=%d codec=%s maxTimestamp=%d",
		b.BaseOffset(), b.LastOffset(), b.Count(), position, len(b), b.LeaderEpoch(), b.Codec(), b.MaxTimestamp())
	if b.ProducerID() >= 0 {
		d.printf(" producer=%d producerEpoch=%d sequence=%d", b.ProducerID(), b.ProducerEpoch(), b.BaseSequence())
	}
	if horizon, ok := b.DeleteHorizon(); ok {
		d.printf(" deleteHorizon=%d", horizon)
	}
	d.flag(b.IsLogAppendTime(), "logAppendTime")
	d.flag(b.IsTransactional(), "transactional")
	d.flag(b.IsControl(), "control")
	d.printf(" crc=%08x valid=%t\n", b.CRC(), verdict == nil)
	if verdict != nil {
		return verdict
	}
	for r, err := range b.Records(maxDecodedBytes) {
		if err != nil {
			return err
		}
		if d.records {
			d.record(r)
		}
	}
	return nil
}

func (d *dumper) flag(set bool, name string) {
	if set {
		d.printf(" %s", name)
	}
}

func (d *dumper) record(r record.Record) {
	d.printf("  record offset=%d timestamp=%d key=%s value=%s", r.Offset, r.Timestamp, quoted(r.Key), quoted(r.Value))
	for key, value := range r.Headers() {
		d.printf(" header=%q:%s", key, quoted(value))
	}
	d.printf("\n")
}

// quoted escapes a producer's bytes, so that they cannot drive the terminal.
func quoted(data []byte) string {
	if data == nil {
		return "null"
	}
	return fmt.Sprintf("%q", data)
}

func (d *dumper) summary(f folder, base int64) error {
	s, err := f.readSummary(base, summarySuffix)
	if err != nil {
		return err
	}
	h, err := decodeHistory(s.history)
	if err != nil {
		return err
	}
	d.printf("%s\nsummary bytes=%d nextOffset=%d sealed=%t epochs=%d producers=%d\n",
		f.segmentPath(base, summarySuffix), s.Tally.Size, s.Tally.Next, s.sealed(), len(h.epochs), len(h.producers))
	path := f.segmentPath(base, logSuffix)
	info, err := d.fs.Stat(path)
	if err != nil || info.Size >= s.Tally.Size {
		return unlessGone(err) // The last deleted segment leaves its summary.
	}
	if _, err := d.fs.Stat(f.segmentPath(base, swapSuffix)); err == nil {
		return nil // The cleaner is replacing both.
	}
	return &DamageError{File: path, Position: info.Size, Cause: fmt.Errorf("the file had %d bytes when it was synced", s.Tally.Size)}
}
