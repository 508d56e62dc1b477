name: availability
question: With three replicas, which writes and reads go on while brokers are down?
settings:
  controllers: 1
  partitions: 1
  rate: 1000
  backlog: 1000KiB # 1,000 records that are committed before any fault
  warmup: 0s
  duration: 3s
  drain: 1s
  repeat: 1
  # Kafka takes nine seconds to notice each death. Nothing here depends on its speed.
  kafka:duration: 26s
  kafka:drain: 10s
  kafka.warmup: 5s
sweep:
  min.insync.replicas: [1, 2, 3]
parts:
  - name: none-down
    question: With every broker up, how many records are acknowledged and readable?
    sweep: {acks: [0, 1, all]}
    faults: ["500ms: heal"]
    figures: [readable_after_faults, acked_after_faults, readable_under_faults, lost]
  - name: one-down
    question: After the leader has died, how many later records are acknowledged and readable?
    sweep: {acks: [0, 1, all]}
    faults: ["500ms: kill leader"]
    figures: [readable_after_faults, acked_after_faults, readable_under_faults, lost]
  - name: two-down
    question: After two leaders in turn have died, how many later records are acknowledged and readable?
    settings:
      faults: "500ms: kill leader; 1s: kill leader"
      kafka:faults: "500ms: kill leader; 12s: kill leader"
    sweep: {acks: [0, 1, all]}
    figures: [readable_after_faults, acked_after_faults, readable_under_faults, lost]
  - name: wipe
    question: Is anything lost when the leader and a follower lose their disks, and come back empty?
    settings:
      acks: all
      faults: "1s: wipe follower; 1s: wipe leader; 1s: restart"
    figures: [lost, vanished, acked_after_faults, unavailable_ms]
predictions:
  - claim: acks=all writes go on with up to N−M brokers down.
    checks:
      - {figure: acked_after_faults, per: sent, where: {part: none-down, acks: all}, is: "> 0.5"}
      - {figure: acked_after_faults, per: sent, where: {part: one-down, acks: all, min.insync.replicas: [1, 2]}, is: "> 0.5"}
      - {figure: acked_after_faults, per: sent, where: {part: two-down, acks: all, min.insync.replicas: 1}, is: "> 0.5"}
  - claim: With more down, no acks=all write is acknowledged.
    checks:
      - {figure: acked_after_faults, where: {part: one-down, acks: all, min.insync.replicas: 3}, is: "= 0"}
      - {figure: acked_after_faults, where: {part: two-down, acks: all, min.insync.replicas: [2, 3]}, is: "= 0"}
  - claim: acks=0 and acks=1 writes are appended with up to N−1 down, whatever M is.
    checks:
      - {figure: acked_after_faults, per: sent, where: {part: [none-down, one-down, two-down], acks: 1}, is: "> 0.5"}
      # acks=0 has no reply, and the producer ends before the healing, so the final log shows what was appended.
      - {figure: lost, per: sent, where: {part: [none-down, one-down, two-down], acks: 0}, is: "< 0.1"}
      # A record that the producer could never send is failed, and not lost.
      - {figure: failed, per: sent, where: {part: [none-down, one-down, two-down], acks: 0}, is: "< 0.1"}
  - claim: Writes become readable only with at most N−M down, whatever acks is.
    checks:
      - {figure: readable_after_faults, per: sent, where: {part: none-down}, is: "> 0.5"}
      - {figure: readable_after_faults, per: sent, where: {part: one-down, min.insync.replicas: [1, 2]}, is: "> 0.5"}
      - {figure: readable_after_faults, per: sent, where: {part: two-down, min.insync.replicas: 1}, is: "> 0.5"}
      - {figure: readable_after_faults, where: {part: one-down, min.insync.replicas: 3}, is: "= 0"}
      - {figure: readable_after_faults, where: {part: two-down, min.insync.replicas: [2, 3]}, is: "= 0"}
  - claim: Records below the survivor's high watermark stay readable.
    checks:
      - {figure: readable_under_faults, where: {part: [one-down, two-down]}, is: ">= 1000"}
  - claim: Committed records survive the wiping of N−1 members of a full ISR.
    checks:
      - {figure: lost, where: {part: wipe}, is: "= 0"}
      - {figure: vanished, where: {part: wipe}, is: "= 0"}
      - {figure: readable_under_faults, where: {part: wipe}, is: ">= 1000"}
