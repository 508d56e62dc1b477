name: acks
question: What do acks and min.insync.replicas cost on a healthy three-broker cluster?
settings:
  # 108 trials in about three minutes. For narrower intervals, raise duration and repeat.
  warmup: 250ms
  duration: 1350ms
sweep:
  rate: [max, 2000]
  acks: [0, 1, all]
  min.insync.replicas: [1, 2, 3]
