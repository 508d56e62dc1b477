name: failover
question: What does each acks level lose when the leader dies, and how long do writes stop?
settings:
  controllers: 1
  partitions: 1
  min.insync.replicas: 2
  rate: 1000
  warmup: 250ms
  duration: 3s
  repeat: 1
  # Kafka waits nine seconds for a dead broker's session to end.
  kafka:duration: 12s
  # Losses follow from the rate and the lag, and the gap from that timer, so Kafka only has to keep up with the rate.
  kafka.warmup: 10s
parts:
  - name: loss
    question: How many records are lost when the leader dies half a second ahead of its followers?
    sweep: {acks: [0, 1, all]}
    faults: ["500ms: pause followers", "1s: kill leader", "1s: heal"]
    figures: [lost, vanished, duplicated, unavailable_ms]
  - name: gap
    question: How long do acknowledgements stop when the leader of a healthy partition dies?
    settings:
      acks: all
      highwater:repeat: 6
    faults: ["1s: kill leader"]
    figures: [unavailable_ms, lost, duplicated]
  - name: retries
    question: Are records stored twice when the next leader already has what the producer sends again?
    settings: {acks: all}
    sweep: {enable.idempotence: [false, true]}
    # The first pause only makes the second strike the other follower. That one holds the
    # acknowledgements back, while the follower that is next in line copies the records.
    faults: ["500ms: pause follower for 100ms", "500ms: pause follower", "1s: kill leader", "1s: heal"]
    figures: [duplicated, reordered, lost]
  - name: majority
    question: What is lost in the same failover under majority commit?
    only: highwater
    settings: {replication.commit: majority}
    sweep: {acks: [1, all]}
    faults: ["500ms: pause followers", "1s: kill leader", "1s: heal"]
    figures: [lost, vanished, duplicated, unavailable_ms]
predictions:
  - claim: acks=0 and acks=1 lose records.
    checks:
      - {figure: lost, where: {part: [loss, majority], acks: [0, 1]}, is: "> 0"}
  - claim: They lose what the followers lacked, which is about half a second of records.
    checks:
      - {figure: lost, where: {part: [loss, majority], acks: [0, 1]}, is: "400 to 700"}
  - claim: acks=all loses nothing.
    checks:
      - {figure: lost, where: {acks: all}, is: "= 0"}
  - claim: Whatever acks is, nothing that a consumer has read is lost.
    checks:
      - {figure: vanished, where: {part: [loss, gap, retries, majority]}, is: "= 0"}
  - claim: Writes resume at the latest when the dead leader's session of nine seconds has run out.
    checks:
      - {figure: unavailable_ms, where: {part: gap}, is: "< 11000"}
      # A gap that never ends is counted only to the end of the window, which is within that bound.
      - {figure: acked_after_faults, where: {part: gap}, is: "> 0"}
  - claim: On highwater, which notices a dead process at once, writes stop for less than a second.
    checks:
      - {figure: unavailable_ms, where: {part: gap, target: highwater}, is: "< 1000"}
  - claim: Retries duplicate records without idempotence, and not with it.
    checks:
      - {figure: duplicated, where: {part: retries, enable.idempotence: false}, is: "> 0"}
      - {figure: duplicated, where: {part: retries, enable.idempotence: true}, is: "= 0"}
