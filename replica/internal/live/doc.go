// Package live keeps a broker's partitions alive: it appends for producers,
// holds their acknowledgements until the records are committed, feeds followers,
// and follows other leaders.
//
// The [Manager], its [Partition]s, and the two ends of a replication link,
// [Feed] and [Fetcher], start no goroutines and never wait for the network, so
// that the simulator runs the very code that a broker does. Work that must
// happen outside a lock is collected in an [Outbox]. Locks nest in the order
// Feed, Partition, then Fetcher or the queue of ISR changes.
package live
