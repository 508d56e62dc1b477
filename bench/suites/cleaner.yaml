name: cleaner
question: How fast is compaction, what does it take in memory and writes, and what does it do to a producer?
settings:
  # A compaction is timed for as long as it takes: duration and warmup apply only to the part "idle".
  workload: compact
  client: raw
  brokers: 1
  replication.factor: 1
  partitions: 1
  record.size: 100
  backlog: 200mb
  keys: uniform:500000
  warmup: 250ms
  duration: 3s
  pretouch: 1GB
parts:
  - name: speed
    question: How fast is a pass, by record size and key count?
    sweep:
      record.size: [100, 1000]
      keys: ["uniform:10000", "uniform:1000000"]
    figures: [mb_per_s, records_per_s, broker_cpu_s_per_gb, write_amplification, map_bytes_per_key]
  - name: map
    question: What does a key take in the offset map, and what does a map that is too small cost?
    only: highwater
    settings: {repeat: 1}
    sweep:
      log.cleaner.dedupe.buffer.size: [4MiB, 128MiB]
      log.cleaner.dedupe.entry.bytes: [24, 16]
    figures: [map_bytes_per_key, cleaner_passes, write_amplification, mb_per_s]
  - name: idle
    question: What is a producer's latency with no pass under way?
    settings: {workload: stream, backlog: 0, consumers: 0, rate: 5000}
    figures: [ack_p99_us, ack_p50_us, ack_max_us]
  - name: producer
    question: What is that producer's latency during a pass, without a throttle to speak of and with one of 125 MB/s?
    settings: {rate: 5000}
    sweep:
      log.cleaner.io.max.bytes.per.second: [1e12, 125e6]
    figures: [ack_p99_us, ack_p50_us, ack_max_us, mb_per_s, window_s]
predictions:
  - claim: Much of the work is for each record, so a log of 1,000-byte records is compacted at least twice as fast as one of 100-byte records with the same 10,000 keys.
    checks:
      - {figure: mb_per_s, where: {part: speed, record.size: 1000, keys: "uniform:10000"}, over: {record.size: 100}, is: ">= 2"}
  - claim: More keys mean a larger map and more to copy, and so a slower pass.
    checks:
      - {figure: mb_per_s, where: {part: speed, keys: "uniform:1000000"}, over: {keys: "uniform:10000"}, is: "< 1"}
  - claim: One pass writes only what survives. A log of 1,000-byte records is written little more than once in all if few do, and nearly twice if nine in ten do.
    checks:
      - {figure: write_amplification, where: {part: speed, record.size: 1000, keys: "uniform:10000"}, is: "1 to 1.15"}
      - {figure: write_amplification, where: {part: speed, record.size: 1000, keys: "uniform:1000000"}, is: "1.85 to 2.1"}
  - claim: The map doubles when it is three quarters full, so a key takes from 1.1 to 2.7 entries, whatever the limit.
    checks:
      - {figure: map_bytes_per_key, where: {part: map, log.cleaner.dedupe.entry.bytes: 24}, is: "26 to 65"}
      - {figure: map_bytes_per_key, where: {part: map, log.cleaner.dedupe.entry.bytes: 16}, is: "17 to 43"}
  - claim: A map that cannot hold the keys needs several passes, which write more. Narrow entries need fewer.
    checks:
      - {figure: cleaner_passes, where: {part: map, log.cleaner.dedupe.buffer.size: 128MiB}, is: "= 1"}
      - {figure: write_amplification, where: {part: map, log.cleaner.dedupe.buffer.size: 4MiB}, over: {log.cleaner.dedupe.buffer.size: 128MiB}, is: ">= 1.5"}
      - {figure: cleaner_passes, where: {part: map, log.cleaner.dedupe.buffer.size: 4MiB, log.cleaner.dedupe.entry.bytes: 16}, over: {log.cleaner.dedupe.entry.bytes: 24}, is: "< 1"}
  - claim: A pass at full speed takes a processor, and raises the producer's p99.
    checks:
      - {figure: ack_p99_us, where: {part: producer, log.cleaner.io.max.bytes.per.second: 1e12}, over: {part: idle}, is: "> 1"}
  - claim: The throttle lowers that p99, and the pass pays for it. Each byte is read twice, so the pass covers under half of the throttle's rate.
    checks:
      - {figure: ack_p99_us, where: {part: producer, log.cleaner.io.max.bytes.per.second: 125e6}, over: {log.cleaner.io.max.bytes.per.second: 1e12}, is: "< 1"}
      - {figure: mb_per_s, where: {part: producer, log.cleaner.io.max.bytes.per.second: 125e6}, is: "< 62.5"}
