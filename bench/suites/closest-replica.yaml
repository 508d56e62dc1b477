name: closest-replica
question: What does reading from a follower in the consumer's rack save, and what does it cost?
settings:
  # Each broker is in a rack of its own and leads one of the three partitions.
  # The racks are only labels: no link between them is slower than another.
  client.rack: rack-1
  kafka:replica.selector.class: org.apache.kafka.common.replica.RackAwareReplicaSelector
  rate: 2000
  warmup: 250ms
  duration: 3s
sweep:
  fetch.from: [leader, closest]
figures: [cross_rack_mb_per_s, cross_rack_share, cross_rack_replication_mb_per_s, e2e_p50_us, e2e_p99_us]
predictions:
  - claim: Two of three leaders are in other racks, so two thirds of what is read from leaders crosses racks. From the closest replica, nothing does.
    checks:
      - {figure: cross_rack_share, where: {fetch.from: leader}, is: "0.6 to 0.73"}
      - {figure: cross_rack_share, where: {fetch.from: closest}, is: "= 0"}
  - claim: Replication still sends every record across racks twice, wherever it is read.
    checks:
      - {figure: cross_rack_replication_mb_per_s, per: mb_per_s, is: "1.9 to 2.3"}
  - claim: A follower learns of a commit one message after its leader, so the median record arrives later, but in under twice the time.
    checks:
      - {figure: e2e_p50_us, where: {fetch.from: closest}, over: {fetch.from: leader}, is: "1 to 2"}
