package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/engine/vfs"
)

func TestOneProcessAtATimeHoldsAFolder(t *testing.T) {
	r := newDiskRig(t, smallConfig())
	_, err := OpenStore(r.dir, StoreOptions{})
	wantError(t, err, vfs.ErrLocked)
	r.restart()
}

func TestFolderOfAnotherOwnerIsRefused(t *testing.T) {
	for _, test := range []struct{ file, contents, complaint string }{
		{identityFile, `{"formatVersion":2}`, "format version 2"},
		{identityFile, `{"formatVersion":1,"nodeId":4}`, "belongs to node 4"},
		{identityFile, `{"form`, "damaged"},
		{"meta.properties", "version=1", "highwater did not write it"},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, test.file), []byte(test.contents), 0o644))
		_, err := OpenStore(dir, StoreOptions{})
		wantMessage(t, err, test.complaint)
	}
}

func TestStoreRemembersItsClusterAndCleanEpoch(t *testing.T) {
	r := newRig(t, smallConfig())
	check(t, r.store.SetClusterID("a"))
	r.restart()
	wantEqual(t, "clean epoch", r.store.CleanEpoch(), 7)
	r = r.on(r.mem.Crash(1))
	wantEqual(t, "clean epoch after a crash", r.store.CleanEpoch(), -1)
	wantEqual(t, "cluster", r.store.ClusterID(), "a")
	wantMessage(t, r.store.SetClusterID("b"), "belongs to cluster a")
}

func TestShutdownIsNotCleanWhileAPartitionIsUnrecovered(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 3)
	mem := r.mem.Kill()
	store, err := OpenStore(testDir, r.options(mem))
	check(t, err)
	check(t, store.Close(7))
	wantEqual(t, "clean epoch", r.on(mem).store.CleanEpoch(), -1)
}

func TestTopicNameCannotEscapeTheFolder(t *testing.T) {
	r := newRig(t, smallConfig())
	for _, name := range []string{"", ".", "..", "../x", "a/b", "a\x00", "é", strings.Repeat("a", 250)} {
		_, err := r.store.Open(PartitionID{name, 0}, testTopic, r.cfg)
		wantMessage(t, err, "topic name")
		wantMessage(t, r.store.Delete(PartitionID{name, 0}), "topic name")
	}
}

func TestStoreListsPartitionsAndLeavesOtherFilesAlone(t *testing.T) {
	r := newDiskRig(t, smallConfig())
	long := PartitionID{strings.Repeat("x", maxTopicName), 10000}
	for _, id := range []PartitionID{{"a-1", 10}, {"a-1", 2}, long} {
		_, err := r.store.Open(id, testTopic, r.cfg)
		check(t, err)
	}
	check(t, r.store.Delete(long))
	r.restart(func() {
		check(t, os.Mkdir(filepath.Join(r.dir, "backup-1"), 0o755))
		check(t, os.WriteFile(filepath.Join(r.dir, "notes-2"), nil, 0o644))
	})
	wantSlice(t, "partitions", r.store.Partitions(), PartitionID{"a-1", 2}, PartitionID{"a-1", 10}, testID)
	names, err := vfs.OS.List(r.dir)
	check(t, err)
	wantSlice(t, "names", names, lockFile, "a-1-10", "a-1-2", "backup-1", checkpointFile, identityFile, "notes-2", "orders-0")
}

func TestNewTopicNeverInheritsRecordsOfItsNamesake(t *testing.T) {
	for seed := range uint64(100) {
		r := newRig(t, smallConfig())
		r.fill(0, 7)
		if seed%2 == 0 {
			r.SetHighWatermark(7)
			check(t, inOrder(r.Sync, r.store.Checkpoint))
		}
		store, err := OpenStore(testDir, r.options(r.mem.Crash(seed)))
		check(t, err)
		l, err := store.Open(testID, [16]byte{2}, r.cfg)
		check(t, err)
		wantEqual(t, "end", l.EndOffset(), 0)
	}
}

func TestDeletedLogRefusesUse(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 7)
	check(t, r.store.Delete(testID))
	_, readErr := r.Read(0, noLimit, 100, true)
	_, _, timeErr := r.OffsetForTime(0)
	for _, err := range []error{readErr, timeErr, r.put(0, plain(1)).Err, r.Sync(), r.Maintain(), r.Truncate(1), r.ApplyRetention()} {
		wantError(t, err, ErrClosed)
	}
	wantEqual(t, "open files", r.mem.OpenFiles(), 0)
}

func TestPartitionsDeletedTogetherShareOneSync(t *testing.T) {
	r := newRig(t, smallConfig())
	var ids []PartitionID
	for index := range int32(20) {
		ids = append(ids, PartitionID{"doomed", index})
		_, err := r.store.Open(ids[index], [16]byte{2}, r.cfg)
		check(t, err)
	}
	check(t, r.store.syncNewFolders())
	wantSlice(t, "work on the data folder", r.trace(testDir, func() { check(t, r.store.Delete(ids...)) }), vfs.OpSyncDir)
	wantSlice(t, "partitions after a power cut", r.on(r.mem.Crash(1)).store.Partitions(), testID)
}

func TestCheckpointIsWhollyOldOrWhollyNew(t *testing.T) {
	eachTrial(t, func(tr *trial) {
		tr.fill(0, 9)
		tr.SetHighWatermark(3)
		check(tr.t, inOrder(tr.Sync, tr.store.Checkpoint))
		wantSlice(tr.t, "work when nothing moved", tr.trace("", func() { check(tr.t, tr.store.Checkpoint()) }))
		tr.SetHighWatermark(8)
		for _, w := range tr.wreckEverywhere(tr.mem, func() { check(tr.t, tr.store.Checkpoint()) }) {
			if restored := tr.on(w.fs).HighWatermark(); restored != 3 && restored != 8 {
				tr.t.Fatalf("crash before %s restored %d", w.before, restored)
			}
		}
		wantEqual(tr.t, "restored", tr.on(tr.mem.Crash(tr.random.Uint64())).HighWatermark(), 8)
	})
}

func TestStaleCheckpointCommitsNothingWrittenSince(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(1, 10)
	r.SetHighWatermark(10)
	check(t, r.store.Checkpoint())
	check(t, r.Truncate(4))
	r.fill(2, 10)
	wantEqual(t, "high watermark", r.on(r.mem.Kill()).HighWatermark(), 4)
}

func TestTruncationSyncsOneFolderAndNoData(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 8)
	wantSlice(t, "at the end", r.trace("", func() { check(t, r.Truncate(8)) }))
	ops := r.trace("", func() { check(t, r.Truncate(6)) })
	wantSlice(t, "syncs", slices.DeleteFunc(ops, func(op vfs.Op) bool { return !isSync(op) }), vfs.OpSyncDir)
}

func TestAFolderThatAFailedStartMadeSurvivesPowerLoss(t *testing.T) {
	mem := vfs.NewMem()
	check(t, mem.Mkdir(testDir)) // Its name is not yet durable.
	store, err := OpenStore(testDir, StoreOptions{FS: mem})
	check(t, err)
	check(t, store.SetClusterID("a"))
	for seed := range uint64(20) {
		store, err := OpenStore(testDir, StoreOptions{FS: mem.Crash(seed)})
		check(t, err)
		wantEqual(t, "cluster", store.ClusterID(), "a")
	}
}
