name: unclean
question: What happens when every in-sync replica dies, and a stale one returns first?
settings:
  controllers: 1
  partitions: 1
  acks: all
  rate: 1000
  warmup: 0s
  duration: 3s
  drain: 1s
  repeat: 1
  # Node 3 misses a second of records. The others stay down until the window has ended.
  faults: "500ms: kill node 3; 1500ms: kill node 1; 1500ms: kill node 2; 1500ms: restart node 3"
  # Kafka takes nine seconds to notice each death. Nothing here depends on its speed.
  kafka:faults: "500ms: kill node 3; 12s: kill node 1; 12s: kill node 2; 22s: restart node 3"
  kafka:duration: 35s
  kafka:drain: 10s
  kafka.warmup: 5s
sweep:
  unclean.leader.election.enable: [false, true]
  min.insync.replicas: [1, 2]
figures: [lost, vanished, acked_after_faults, readable_under_faults, unavailable_ms]
predictions:
  - claim: With unclean election off, the partition can be neither written nor read, and loses nothing.
    checks:
      - {figure: acked_after_faults, where: {unclean.leader.election.enable: false}, is: "= 0"}
      - {figure: readable_under_faults, where: {unclean.leader.election.enable: false}, is: "= 0"}
      - {figure: lost, where: {unclean.leader.election.enable: false}, is: "= 0"}
  - claim: With it on, records are lost that acks=all acknowledged and consumers read, whatever min.insync.replicas is.
    checks:
      - {figure: lost, where: {unclean.leader.election.enable: true}, is: "> 0"}
      - {figure: vanished, where: {unclean.leader.election.enable: true}, is: "> 0"}
  - claim: In return the partition serves again at min.insync.replicas=1.
    checks:
      - {figure: acked_after_faults, where: {unclean.leader.election.enable: true, min.insync.replicas: 1}, is: "> 0"}
      - {figure: readable_after_faults, where: {unclean.leader.election.enable: true, min.insync.replicas: 1}, is: "> 0"}
  - claim: At 2 the loss buys nothing yet, since the stale leader alone cannot commit.
    checks:
      - {figure: acked_after_faults, where: {unclean.leader.election.enable: true, min.insync.replicas: 2}, is: "= 0"}
