name: endurance
question: Do memory, descriptors or latency drift in ten minutes of load with retention deleting?
settings:
  rate: 10000
  # Each replica rolls and deletes about 500 segments, so whatever one of them leaks adds up.
  segment.bytes: 4MiB
  retention.bytes: 12MiB
  log.retention.check.interval.ms: 500
  # Long enough for the logs to reach their limit.
  warmup: 6s
  duration: 10m
  repeat: 1
figures: [memory_drift, descriptor_drift, ack_p99_drift, deleted_records_per_s, log_mb]
predictions:
  - claim: Retention deletes records as fast as they come, and the nine replicas hold no more than their limit and two segments each.
    checks:
      - {figure: deleted_records_per_s, per: records_per_s, is: "0.95 to 1.05"}
      - {figure: log_mb, is: "<= 190"}
  - claim: The consumer reads every record before it goes.
    checks:
      - {figure: received, per: sent, is: "= 1"}
  - claim: Memory and descriptors in the last third of the time are within a tenth of those in the first.
    checks:
      - {figure: memory_drift, is: "<= 1.1"}
      - {figure: descriptor_drift, is: "<= 1.1"}
  - claim: The p99 of the last third is within a quarter of that of the first.
    checks:
      - {figure: ack_p99_drift, is: "<= 1.25"}
