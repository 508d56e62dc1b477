name: slow-follower
question: What does one slow follower cost acks=all, and what does majority commit give up to hide it?
settings:
  controllers: 1
  partitions: 1
  acks: all
  rate: 1000
  warmup: 250ms
  duration: 3s
  # The stutter is far longer than anything that more warming would take off Kafka's latency.
  kafka.warmup: 60s
parts:
  - name: healthy
    question: What is the latency with no slow follower?
    settings: {min.insync.replicas: 2}
    faults: ["0s: heal"] # no fault, but the same watch on the ISR as in the other parts
    figures: [ack_p50_us, ack_p99_us, e2e_p99_us]
  - name: isr
    question: What is it when an in-sync follower stands still for 80 ms of every 100?
    sweep: {min.insync.replicas: [1, 2, 3]}
    faults: ["0s: stutter follower 80ms every 100ms"]
    figures: [ack_p50_us, ack_p99_us, e2e_p99_us, isr_shrinks]
  - name: majority
    question: What is it with the same follower under majority commit?
    only: highwater
    settings: {replication.commit: majority, min.insync.replicas: 2}
    faults: ["0s: stutter follower 80ms every 100ms"]
    figures: [ack_p50_us, ack_p99_us, e2e_p99_us, isr_shrinks]
  - name: one-down
    question: How many later records does majority commit acknowledge with one broker of three down?
    only: highwater
    settings: {replication.commit: majority, min.insync.replicas: 1, repeat: 1}
    faults: ["500ms: kill leader"]
    figures: [acked_after_faults, readable_after_faults, lost]
  - name: two-down
    question: How many does each rule acknowledge with two down, at min.insync.replicas=1?
    only: highwater
    settings: {min.insync.replicas: 1, repeat: 1, drain: 1s}
    sweep: {replication.commit: [isr, majority]}
    faults: ["500ms: kill leader", "1s: kill follower"]
    figures: [acked_after_faults, readable_after_faults, lost]
predictions:
  - claim: One slow in-sync follower sets the acks=all latency.
    checks:
      - {figure: isr_shrinks, where: {part: isr}, is: "= 0"}
      - {figure: ack_p99_us, where: {part: isr}, is: ">= 70000"}
      - {figure: ack_p50_us, where: {part: isr, min.insync.replicas: 2}, over: {part: healthy}, is: ">= 5"}
  - claim: It does so whatever min.insync.replicas is.
    checks:
      - {figure: ack_p50_us, where: {part: isr, min.insync.replicas: [2, 3]}, over: {min.insync.replicas: 1}, is: "0.8 to 1.25"}
      - {figure: ack_p99_us, where: {part: isr, min.insync.replicas: [2, 3]}, over: {min.insync.replicas: 1}, is: "0.8 to 1.25"}
  - claim: Majority commit hides the slow follower.
    checks:
      - {figure: ack_p50_us, where: {part: majority}, over: {part: healthy}, is: "<= 1.5"}
      - {figure: ack_p99_us, where: {part: majority}, over: {part: isr, min.insync.replicas: 2}, is: "<= 0.25"}
  - claim: Majority commit tolerates one failure of three, where the ISR at min.insync.replicas=1 tolerates two.
    checks:
      - {figure: acked_after_faults, per: sent, where: {part: one-down}, is: "> 0.5"}
      - {figure: acked_after_faults, where: {part: two-down, replication.commit: majority}, is: "= 0"}
      - {figure: acked_after_faults, per: sent, where: {part: two-down, replication.commit: isr}, is: "> 0.5"}
