name: growth
question: Does the brokers' CPU per GB hold at ten times the partitions, the producers and the log?
settings:
  client: raw
  warmup: 100ms
  duration: 3s
  pretouch: 6GB
figures: [broker_cpu_s_per_gb, mb_per_s, descriptors]
parts:
  - name: partitions
    question: What does a GB cost flat out, on 3 partitions and on 30?
    sweep:
      partitions: [3, 30]
  - name: producers
    question: What does a GB cost on those 3 partitions with ten producers in place of one?
    settings: {producers: 10}
  - name: log
    question: What does it cost to add to a log of 40 MB, and to one of 400 MB with ten times the segments?
    # Flat out, the window would write more than either log holds.
    settings: {rate: 5000, consumers: 0, segment.bytes: 4MiB}
    sweep:
      backlog: [40mb, 400mb]
    figures: [broker_cpu_s_per_gb, ack_p99_us, log_mb, descriptors]
predictions:
  - claim: CPU per GB stays within 1.5 times at ten times the partitions.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: partitions, partitions: 30}, over: {partitions: 3}, is: "<= 1.5"}
  - claim: CPU per GB stays within 1.5 times at ten times the producers.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: producers}, over: {part: partitions, partitions: 3}, is: "<= 1.5"}
  - claim: CPU per GB stays within 1.5 times at ten times the log.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: log, backlog: 400mb}, over: {backlog: 40mb}, is: "<= 1.5"}
