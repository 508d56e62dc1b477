name: replication
question: What does each further replica cost, at each acks level?
settings:
  # The same five brokers at every factor, each leading one partition.
  brokers: 5
  partitions: 5
  client: raw
  warmup: 250ms
  duration: 3s
  pretouch: 6GB
sweep:
  replication.factor: [1, 2, 3, 5]

parts:
  - name: throughput
    question: How much can be committed?
    settings: {consumers: 0, max.bytes: 3GB}
    sweep: {acks: [1, all]}
    figures: [committed_mb_per_s, mb_per_s, broker_cpu_s_per_gb]
  - name: latency
    question: How long until a record is acknowledged, and until it is read?
    settings: {rate: 1000}
    sweep: {acks: [0, 1, all]}
    figures: [e2e_p50_us, ack_p50_us, ack_p99_us]

predictions:
  - claim: Every replica receives and writes every byte, so each adds CPU per GB, whatever acks is.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: throughput, replication.factor: 2}, over: {replication.factor: 1}, is: "> 1"}
      - {figure: broker_cpu_s_per_gb, where: {part: throughput, replication.factor: 3}, over: {replication.factor: 2}, is: "> 1"}
      - {figure: broker_cpu_s_per_gb, where: {part: throughput, replication.factor: 5}, over: {replication.factor: 3}, is: "> 1"}
  - claim: On shared processors, five replicas commit less than half of what one does.
    checks:
      - {figure: committed_mb_per_s, where: {part: throughput, replication.factor: 5}, over: {replication.factor: 1}, is: "< 0.5"}
  - claim: With one replica there is nobody to wait for, and acks=all is acks=1.
    checks:
      - {figure: mb_per_s, where: {part: throughput, replication.factor: 1, acks: all}, over: {acks: 1}, is: "0.8 to 1.25"}
      - {figure: ack_p50_us, where: {part: latency, replication.factor: 1, acks: all}, over: {acks: 1}, is: "0.8 to 1.25"}
  - claim: With followers, acks=all answers later than acks=1, and later with four of them than with one.
    checks:
      - {figure: ack_p50_us, where: {part: latency, replication.factor: [2, 3, 5], acks: all}, over: {acks: 1}, is: "> 1"}
      - {figure: ack_p50_us, where: {part: latency, replication.factor: 5, acks: all}, over: {replication.factor: 2}, is: "> 1"}
  - claim: Consumers wait for the followers at every acks level.
    checks:
      - {figure: e2e_p50_us, where: {part: latency, replication.factor: [3, 5]}, over: {replication.factor: 1}, is: "> 1"}
