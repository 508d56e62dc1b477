name: index
question: What does index.interval.bytes trade between the size of the index and the time of a read at a random offset?
settings:
  workload: seek
  client: raw
  brokers: 1
  replication.factor: 1
  partitions: 1
  # An entry points at a batch, so only small batches let the interval matter.
  batch.size: 0
  backlog: 32mb
  # Index sizes are those of sealed segments.
  segment.bytes: 8MiB
  warmup: 100ms
  duration: 3s
sweep:
  index.interval.bytes: [0, 4KiB, 1MiB]
figures: [e2e_p50_us, e2e_p99_us, index_mb_per_gb, time_index_mb_per_gb, records_per_s]
predictions:
  - claim: An entry takes 8 bytes, so the index is 0.7% of the log with one for each 1 KiB record, under 0.2% at 4 KiB, and under 0.001% at 1 MiB.
    checks:
      - {figure: index_mb_per_gb, where: {index.interval.bytes: 0}, is: "7 to 7.8"}
      - {figure: index_mb_per_gb, where: {index.interval.bytes: 4KiB}, is: "1.5 to 2"}
      - {figure: index_mb_per_gb, where: {index.interval.bytes: 1MiB}, is: "< 0.01"}
  - claim: One read covers the 4 KiB between two entries, so the default is within a quarter of the speed of an entry for every batch.
    checks:
      - {figure: e2e_p50_us, where: {index.interval.bytes: 4KiB}, over: {index.interval.bytes: 0}, is: "<= 1.25"}
  - claim: At 1 MiB a read first scans half a megabyte on average, and takes at least twice as long.
    checks:
      - {figure: e2e_p50_us, where: {index.interval.bytes: 1MiB}, over: {index.interval.bytes: 4KiB}, is: ">= 2"}
