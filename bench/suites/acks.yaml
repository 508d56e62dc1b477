name: acks
question: What do acks and min.insync.replicas cost on a healthy three-broker cluster?
settings:
  # 108 trials in about three minutes. For narrower intervals, raise duration and repeat.
  warmup: 250ms
  duration: 1350ms
  pretouch: 3GB
sweep:
  rate: [max, 2000]
  acks: [0, 1, all]
  min.insync.replicas: [1, 2, 3]
predictions:
  - claim: On a healthy cluster min.insync.replicas costs nothing, because acks=all waits for every in-sync replica anyway.
    checks:
      - {figure: ack_p50_us, where: {rate: 2000, acks: all, min.insync.replicas: [2, 3]}, over: {min.insync.replicas: 1}, is: "0.8 to 1.25"}
      - {figure: mb_per_s, where: {rate: max, acks: all, min.insync.replicas: [2, 3]}, over: {min.insync.replicas: 1}, is: "0.8 to 1.25"}
  - claim: acks=all answers later than acks=1, by a round trip to the followers.
    checks:
      - {figure: ack_p50_us, where: {rate: 2000, acks: all}, over: {acks: 1}, is: "> 1"}
  - claim: Weaker acks bring a record to its consumer no sooner, since that reads only what is committed.
    checks:
      - {figure: e2e_p50_us, where: {rate: 2000, acks: [0, 1], min.insync.replicas: 2}, over: {acks: all}, is: ">= 0.8"}
  - claim: While nothing fails, no acks level loses a record.
    checks:
      - {figure: lost, where: {acks: [0, 1, all]}, is: "= 0"}
