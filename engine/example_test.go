package engine_test

import (
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Append two batches and read them back.
func Example() {
	dir := must(os.MkdirTemp("", "engine"))
	defer os.RemoveAll(dir)
	store := must(engine.OpenStore(dir, engine.StoreOptions{}))
	defer store.Close(0)
	orders := must(store.Open(engine.PartitionID{Topic: "orders"}, [16]byte{}, engine.DefaultConfig()))

	batches := []record.Batch{
		record.Single(1000, []byte("alice"), []byte("tea")),
		record.Single(2000, []byte("bob"), []byte("coffee")),
	}
	results := make([]engine.Appended, len(batches))
	orders.Append(0, batches, results)

	span := must(orders.Read(results[0].BaseOffset, orders.EndOffset(), 1<<20, true))
	defer span.Release()
	data := make([]byte, span.Len())
	must(span.ReadAt(data, 0))
	for batch, rest, err := record.Next(data); err == nil; batch, rest, err = record.Next(rest) {
		for r, err := range batch.Records(1 << 20) {
			fmt.Printf("%d %s=%s\n", must(r, err).Offset, r.Key, r.Value)
		}
	}
	// Output:
	// 0 alice=tea
	// 1 bob=coffee
}

// On the fake file system, a power cut shows what FlushMessages buys.
func ExampleLog_SyncIfDue() {
	id := engine.PartitionID{Topic: "orders"}
	for _, flushMessages := range []int64{1, 4, 100} {
		cfg := engine.DefaultConfig()
		cfg.FlushMessages = flushMessages
		disk := vfs.NewMem()
		orders := must(must(engine.OpenStore("/data", engine.StoreOptions{FS: disk})).Open(id, [16]byte{}, cfg))
		for range 10 {
			orders.Append(0, []record.Batch{record.Single(1000, nil, []byte("tea"))}, make([]engine.Appended, 1))
			if err := orders.SyncIfDue(); err != nil {
				log.Fatal(err)
			}
		}

		fewest := orders.EndOffset()
		for seed := range uint64(50) {
			store := must(engine.OpenStore("/data", engine.StoreOptions{FS: disk.Crash(seed), Logger: slog.New(slog.DiscardHandler)}))
			fewest = min(fewest, must(store.Open(id, [16]byte{}, cfg)).EndOffset())
		}
		fmt.Printf("syncing every %d: at least %d of 10 survive\n", flushMessages, fewest)
	}
	// Output:
	// syncing every 1: at least 10 of 10 survive
	// syncing every 4: at least 8 of 10 survive
	// syncing every 100: at least 0 of 10 survive
}
