name: kafka
question: How does highwater compare with a warmed-up Apache Kafka, at the same durability?
settings:
  client: raw
  consumers: 0
  min.insync.replicas: 2
  warmup: 250ms
  duration: 3s
  pretouch: 4GB
sweep:
  target: [kafka, highwater]

parts:
  - name: single
    question: acks=all, one record a batch
    settings: {batch.size: 0}
    sweep: {target: [kafka, highwater, chain]}
    figures: [mb_per_s, records_per_s, broker_cpu_s_per_gb]
  - name: batches
    question: acks=all, 16 KiB batches
    sweep: {target: [kafka, highwater, chain]}
    figures: [mb_per_s, broker_cpu_s_per_gb, broker_memory_mb]
  - name: weaker-acks
    question: 16 KiB batches, until committed
    sweep: {acks: [0, 1]}
    figures: [committed_mb_per_s, mb_per_s, broker_cpu_s_per_gb]
  - name: large
    question: acks=all, 500 KiB batches
    settings: {batch.size: 500KiB, max.bytes: 4GB, pretouch: 7GB}
    sweep: {target: [kafka, highwater, chain]}
    figures: [mb_per_s, broker_cpu_s_per_gb, broker_memory_mb]
  - name: latency
    question: One acks=all record at a time
    settings: {partitions: 1, batch.size: 0, max.in.flight.requests.per.connection: 1}
    sweep: {target: [kafka, highwater, chain]}
    figures: [ack_p50_us, ack_p99_us, records_per_s]
  - name: readback
    question: Reading back from the page cache
    settings: {workload: readback, consumers: 1, batch.size: 500KiB, backlog: 200MB}
    figures: [mb_per_s, broker_cpu_s_per_gb]

  # Followers would compact too, unseen, so these two have a single node.
  - name: compact-small
    question: Compaction, 100 B values
    settings:
      workload: compact
      brokers: 1
      replication.factor: 1
      min.insync.replicas: 1
      partitions: 1
      batch.size: 500KiB
      record.size: 100
      keys: uniform:500000
      backlog: 200MB
    figures: [mb_per_s, broker_cpu_s_per_gb]
  - name: compact-large
    question: Compaction, 1 KB values
    settings:
      workload: compact
      brokers: 1
      replication.factor: 1
      min.insync.replicas: 1
      partitions: 1
      batch.size: 500KiB
      record.size: 1000
      keys: uniform:125000
      backlog: 500MB
    figures: [mb_per_s, broker_cpu_s_per_gb]

  # These three start a cluster for each trial, which leaves the warmed Kafka alone. Theirs needs no warm-up:
  # its gap is a session's timeout. That also makes its trials long and alike, so it has few.
  - name: start
    question: Formatting and starting three nodes
    settings:
      cluster: fresh
      kafka.warmup: 0
      kafka:repeat: 1
      rate: 1000
      warmup: 0
      duration: 500ms
    figures: [start_ms, broker_memory_mb]
  - name: kill-leader
    question: The gap after kill -9 of a leader
    settings:
      cluster: fresh
      kafka.warmup: 0
      repeat: 3
      kafka:repeat: 1
      kafka:duration: 13s
      client: stock
      rate: 1000
      controllers: 1
    faults: ["100ms: kill leader"]
    figures: [unavailable_ms, lost]
  - name: kill-controller
    question: The gap after kill -9 of a leader that is also the controller
    # Each of the three nodes leads one partition.
    settings:
      cluster: fresh
      kafka.warmup: 0
      repeat: 3
      kafka:repeat: 1
      kafka:duration: 16s
      client: stock
      rate: 1000
    faults: ["100ms: kill controller"]
    figures: [unavailable_ms, lost]

  # Kafka always works this way, so its trials above are the partners of these.
  - name: unpipelined
    question: With request.pipelining=false, acks=all
    only: highwater
    settings: {target: highwater, request.pipelining: false, max.bytes: 4GB, pretouch: 7GB}
    sweep: {batch.size: [0, 16KiB, 500KiB]}
    figures: [mb_per_s, broker_cpu_s_per_gb]
  - name: unpipelined-weaker-acks
    question: With request.pipelining=false, until committed
    only: highwater
    settings: {target: highwater, request.pipelining: false}
    sweep: {acks: [0, 1]}
    figures: [committed_mb_per_s, mb_per_s, broker_cpu_s_per_gb]
  - name: unpipelined-latency
    question: With request.pipelining=false, one record at a time
    only: highwater
    settings: {target: highwater, request.pipelining: false, partitions: 1, batch.size: 0, max.in.flight.requests.per.connection: 1}
    figures: [ack_p50_us, ack_p99_us]

  - name: unpaced
    question: With replica.pacing.max.ms=0, acks=0, until committed
    only: highwater
    settings: {target: highwater, replica.pacing.max.ms: 0, acks: 0}
    figures: [committed_mb_per_s, mb_per_s, broker_cpu_s_per_gb]

  - name: stock
    question: With the stock client, acks=all
    settings: {client: stock}
    sweep: {batch.size: [0, 16KiB, 500KiB]}
    figures: [mb_per_s, broker_cpu_s_per_gb, generator_cpu_s_per_gb]
  - name: stock-weaker-acks
    question: With the stock client, until committed
    settings: {client: stock}
    sweep: {acks: [0, 1]}
    figures: [committed_mb_per_s, mb_per_s, broker_cpu_s_per_gb]
  - name: stock-latency
    question: With the stock client, one record at a time
    settings: {client: stock, partitions: 1, batch.size: 0, max.in.flight.requests.per.connection: 1, buffer.memory: 1KiB}
    figures: [ack_p50_us, ack_p99_us]

predictions:
  - claim: With one record a batch, ten times Kafka's throughput.
    checks:
      - {figure: mb_per_s, where: {part: single, target: highwater}, over: {target: kafka}, is: ">= 10"}
  - claim: With 16 KiB batches, five times.
    checks:
      - {figure: mb_per_s, where: {part: batches, target: highwater}, over: {target: kafka}, is: ">= 5"}
  - claim: With acks=1 and acks=0, three times as much is committed.
    checks:
      - {figure: committed_mb_per_s, where: {part: weaker-acks, target: highwater, acks: 1}, over: {target: kafka}, is: ">= 3"}
      - {figure: committed_mb_per_s, where: {part: weaker-acks, target: highwater, acks: 0}, over: {target: kafka}, is: ">= 3"}
  - claim: With 500 KiB batches, twice the throughput.
    checks:
      - {figure: mb_per_s, where: {part: large, target: highwater}, over: {target: kafka}, is: ">= 2"}
  - claim: One record takes at most 0.4 of Kafka's time, at the median and at p99.
    checks:
      - {figure: ack_p50_us, where: {part: latency, target: highwater}, over: {target: kafka}, is: "<= 0.4"}
      - {figure: ack_p99_us, where: {part: latency, target: highwater}, over: {target: kafka}, is: "<= 0.4"}
  - claim: Reading back is no slower, for half the CPU.
    checks:
      - {figure: mb_per_s, where: {part: readback, target: highwater}, over: {target: kafka}, is: ">= 1"}
      - {figure: broker_cpu_s_per_gb, where: {part: readback, target: highwater}, over: {target: kafka}, is: "<= 0.5"}
  - claim: Values of 100 B are compacted four times as fast.
    checks:
      - {figure: mb_per_s, where: {part: compact-small, target: highwater}, over: {target: kafka}, is: ">= 4"}
  - claim: Values of 1 KB are compacted one and a half times as fast.
    checks:
      - {figure: mb_per_s, where: {part: compact-large, target: highwater}, over: {target: kafka}, is: ">= 1.5"}
  - claim: Three brokers under load hold at most 150 MB outside the page cache.
    checks:
      - {figure: broker_memory_mb, where: {part: batches, target: highwater}, is: "<= 150"}
      - {figure: broker_memory_mb, where: {part: large, target: highwater}, is: "<= 150"}
  - claim: Three nodes are formatted and started within a second.
    checks:
      - {figure: start_ms, where: {part: start, target: highwater}, is: "<= 1000"}
  - claim: Acknowledgements resume within a second of a leader's death, or two if it was also the controller.
    checks:
      - {figure: unavailable_ms, where: {part: kill-leader, target: highwater}, is: "<= 1000"}
      - {figure: unavailable_ms, where: {part: kill-controller, target: highwater}, is: "<= 2000"}

  - claim: With one record a batch highwater beats the bare chain, which does not coalesce.
    checks:
      - {figure: mb_per_s, where: {part: single, target: highwater}, over: {target: chain}, is: "> 1"}
  - claim: Handling one request of a connection at a time, as Kafka does, highwater is still the faster.
    checks:
      - {figure: mb_per_s, where: {part: unpipelined, batch.size: 0}, over: {part: single, target: kafka}, is: "> 1"}
      - {figure: mb_per_s, where: {part: unpipelined, batch.size: 16KiB}, over: {part: batches, target: kafka}, is: "> 1"}
      - {figure: committed_mb_per_s, where: {part: unpipelined-weaker-acks}, over: {part: weaker-acks, target: kafka}, is: "> 1"}
      - {figure: mb_per_s, where: {part: unpipelined, batch.size: 500KiB}, over: {part: large, target: kafka}, is: "> 1"}
      - {figure: ack_p50_us, where: {part: unpipelined-latency}, over: {part: latency, target: kafka}, is: "< 1"}
      - {figure: ack_p99_us, where: {part: unpipelined-latency}, over: {part: latency, target: kafka}, is: "< 1"}
  - claim: An application with a stock client also finds it the faster.
    checks:
      - {figure: mb_per_s, where: {part: stock, target: highwater}, over: {target: kafka}, is: "> 1"}
      - {figure: committed_mb_per_s, where: {part: stock-weaker-acks, target: highwater}, over: {target: kafka}, is: "> 1"}
      - {figure: ack_p50_us, where: {part: stock-latency, target: highwater}, over: {target: kafka}, is: "< 1"}
      - {figure: ack_p99_us, where: {part: stock-latency, target: highwater}, over: {target: kafka}, is: "< 1"}
