name: fsync
question: What does syncing every record cost, and what does it save when the power fails?
settings:
  controllers: 1
  min.insync.replicas: 2
  acks: all
  warmup: 250ms
  duration: 3s
  pretouch: 3GB
sweep:
  flush.messages: [1000000000, 1] # No trial reaches the first, so it syncs as the default does: never.
parts:
  - name: throughput
    question: What does flush.messages=1 cost in throughput, against never syncing?
    settings: {client: raw}
    figures: [mb_per_s, broker_cpu_s_per_gb]
  - name: latency
    question: What does it cost in latency, at 1,000 records a second?
    settings: {partitions: 1, rate: 1000}
    figures: [ack_p50_us, ack_p99_us, e2e_p50_us]
  - name: one-node
    question: What is lost when the leader loses power, half a second ahead of its followers?
    only: highwater
    settings: {partitions: 1, rate: 1000, warmup: 0s, repeat: 1}
    sweep: {acks: [1, all]}
    faults: ["1s: pause followers", "1500ms: power-loss leader", "1500ms: heal", "1500ms: restart"]
    figures: [lost, vanished, unavailable_ms]
  - name: all-nodes
    question: What is lost when every node loses power at once?
    only: highwater
    settings: {partitions: 1, rate: 1000, warmup: 0s, repeat: 1}
    sweep: {acks: [1, all]}
    faults: ["1500ms: power-loss all", "1500ms: restart"]
    figures: [lost, vanished, unavailable_ms]
predictions:
  - claim: flush.messages=1 costs throughput and adds latency.
    checks:
      - {figure: mb_per_s, where: {part: throughput, flush.messages: 1}, over: {flush.messages: 1000000000}, is: "< 1"}
      - {figure: ack_p50_us, where: {part: latency, flush.messages: 1}, over: {flush.messages: 1000000000}, is: "> 1"}
  - claim: A power loss on one node takes no acks=all record, with or without it.
    checks:
      - {figure: lost, where: {part: one-node, acks: all}, is: "= 0"}
      - {figure: vanished, where: {part: one-node}, is: "= 0"}
  - claim: It takes acks=1 records with or without it, since the next leader never had them.
    checks:
      - {figure: lost, where: {part: one-node, acks: 1}, is: "> 0"}
  - claim: Without it, a power loss on every node takes records that were acknowledged and read, even with acks=all.
    checks:
      - {figure: lost, where: {part: all-nodes, flush.messages: 1000000000}, is: "> 0"}
      - {figure: vanished, where: {part: all-nodes, flush.messages: 1000000000}, is: "> 0"}
  - claim: With it, that power loss takes no acks=all record, and nothing that was read.
    checks:
      - {figure: lost, where: {part: all-nodes, flush.messages: 1, acks: all}, is: "= 0"}
      - {figure: vanished, where: {part: all-nodes, flush.messages: 1}, is: "= 0"}
