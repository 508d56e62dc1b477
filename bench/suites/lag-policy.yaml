name: lag-policy
question: Should a follower leave the ISR by how many records it lacks, or by how long it has lagged?
settings:
  controllers: 1
  partitions: 1
  acks: 1
  rate: 10000
  record.size: 100
  warmup: 250ms
  duration: 3s
  repeat: 1
  kafka.warmup: 10s # Kafka only has to keep up with the rate.
parts:
  - name: bursts
    question: How often do healthy followers leave the ISR under bursts of 5,000 records, by the count that they may lack?
    only: highwater
    settings: {arrivals: "burst:5000"}
    sweep: {replica.lag.max.messages: [500, 50000]}
    figures: [isr_shrinks, isr_expansions]
  - name: bursts-by-time
    question: How often do they leave it under the time rule alone, if it allows one second of lag?
    # The default of 30 s could not run out within a trial, whatever the followers did.
    settings: {arrivals: "burst:5000", replica.lag.time.max.ms: 1000}
    figures: [isr_shrinks, isr_expansions]
  - name: failover
    question: How many acks=1 records are lost if the leader dies while the follower that is next in line lacks 10,000?
    only: highwater
    sweep: {replica.lag.max.messages: [500, 50000]}
    # An election takes any member of the ISR, and does not compare their logs.
    faults: ["1s: pause follower", "2s: kill leader", "2s: heal"]
    figures: [lost, isr_shrinks, unavailable_ms]
  - name: failover-by-time
    question: How many are lost under the time rule alone, at its default of 30 s?
    settings:
      kafka:duration: 14s
    faults: ["1s: pause follower", "2s: kill leader", "2s: heal"]
    figures: [lost, isr_shrinks, unavailable_ms]
predictions:
  - claim: Bursts make the ISR flap under the message-count rule.
    checks:
      - {figure: isr_shrinks, where: {part: bursts, replica.lag.max.messages: 500}, is: ">= 3"}
      - {figure: isr_expansions, where: {part: bursts, replica.lag.max.messages: 500}, is: ">= 3"}
  - claim: They do not under the time rule.
    checks:
      - {figure: isr_shrinks, where: {part: bursts-by-time}, is: "= 0"}
  - claim: A large count stops the flapping.
    checks:
      - {figure: isr_shrinks, where: {part: bursts, replica.lag.max.messages: 50000}, is: "= 0"}
  - claim: But it keeps a far-behind follower electable, which loses more acks=1 records at a failover.
    checks:
      - {figure: lost, where: {part: failover, replica.lag.max.messages: 50000}, is: "> 5000"}
      - {figure: lost, where: {part: failover, replica.lag.max.messages: 500}, is: "<= 500"}
  - claim: So does the time rule, until its time is up.
    checks:
      - {figure: lost, where: {part: failover-by-time}, is: "> 5000"}
