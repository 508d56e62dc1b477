// Package engine stores partitions as segmented logs in Kafka's file format.
//
// A [Store] owns a data folder and opens one [Log] per partition. A log takes
// record batches, stamps them with offsets in place and writes them unchanged;
// a read returns a [Span], a pinned range of a file that suits sendfile.
//
// The package starts no goroutine and reads no clock but the one it is given.
// Its owner supplies the rhythm:
//
//   - [Log.SyncIfDue] after appending and before acknowledging;
//   - [Log.Maintain] about once a second, which syncs rolled segments;
//   - [Log.ApplyRetention] and [Store.Checkpoint] now and then.
//
// After a crash a log is a prefix of what was appended, and holds everything
// that was synced. The first failed write or sync takes the whole store offline,
// because the kernel may already have dropped the pages that it could not write.
//
// [OpenReadOnly] and [Dump] read a folder, highwater's or Kafka's, without
// changing it. docs/storage.md describes the files.
package engine
