name: batching
question: How do batch size, record size and codec bear on throughput?
settings:
  client: raw
  consumers: 0
  min.insync.replicas: 2
  warmup: 250ms
  duration: 3s
  max.bytes: 4GB
  pretouch: 6GB

parts:
  - name: batch-size
    question: What does batching records of 1 KiB gain?
    sweep: {batch.size: [0, 16KiB, 256KiB]}
    figures: [mb_per_s, broker_cpu_s_per_gb, ack_p50_us]
  - name: record-size
    question: In batches of 16 KiB, what does a record's size change?
    sweep: {record.size: [100, 4000]}
    figures: [mb_per_s, records_per_s, broker_cpu_s_per_gb]
  - name: codec
    question: What does each codec cost or save, on values that compress four times?
    # The producer compresses on the brokers' processors, so read their CPU beside the throughput.
    settings: {payload: 4x, batch.size: 256KiB}
    sweep: {compression.type: [none, lz4, snappy, zstd, gzip]}
    figures: [mb_per_s, broker_cpu_s_per_gb, generator_cpu_s_per_gb, compression_ratio]

predictions:
  - claim: System calls and wake-ups are paid by the batch, so fifteen records in one give at least three times the throughput.
    checks:
      - {figure: mb_per_s, where: {part: batch-size, batch.size: 16KiB}, over: {batch.size: 0}, is: ">= 3"}
  - claim: Beyond that the bytes are most of the cost, and batches sixteen times as large gain less than three times.
    checks:
      - {figure: mb_per_s, where: {part: batch-size, batch.size: 256KiB}, over: {batch.size: 16KiB}, is: "1 to 3"}
  - claim: A broker only walks over the records, so forty times as many in a batch cost less than twice the CPU.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: record-size, record.size: 100}, over: {record.size: 4000}, is: "< 2"}
      - {figure: mb_per_s, where: {part: record-size, record.size: 100}, over: {record.size: 4000}, is: "> 0.5"}
  - claim: A fast codec saves the brokers CPU, since one decompresses and three write a quarter of the bytes.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: codec, compression.type: [lz4, snappy]}, over: {compression.type: none}, is: "< 1"}
  - claim: With no network to spare, gzip costs more than it saves.
    checks:
      - {figure: mb_per_s, where: {part: codec, compression.type: gzip}, over: {compression.type: none}, is: "< 1"}
