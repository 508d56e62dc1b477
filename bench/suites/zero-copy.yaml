name: zero-copy
question: What does sendfile save against copying, by fetch size, fan-out and cache state?
settings:
  # The reader shares the processors, and copies and checks every byte either way,
  # so the broker's CPU shows the saving better than the throughput does. Over loopback that
  # CPU also includes delivering each packet and waking the reader, which sendfile does not save.
  workload: readback
  client: raw
  brokers: 1
  replication.factor: 1
  partitions: 1
  backlog: 128mb
  warmup: 0s
  duration: 3s
  pretouch: 1GB
figures: [broker_cpu_s_per_gb, mb_per_s, disk_read_mb_per_s]
parts:
  - name: fetch-size
    question: How does the saving depend on the size of a fetch?
    only: highwater
    sweep:
      max.partition.fetch.bytes: [32KiB, 1MiB]
      socket.sendfile: [false, true]
  - name: fan-out
    question: What is saved when four subscriptions read the same log?
    only: highwater
    settings: {subscriptions: 4}
    sweep:
      socket.sendfile: [false, true]
  - name: cold
    question: What is saved when the log must come from the disk?
    only: highwater
    settings: {page.cache: evicted}
    sweep:
      socket.sendfile: [false, true]
  - name: kafka
    question: What does a read cost Kafka, which cannot be told to copy?
    only: kafka
    sweep:
      page.cache: [warm, evicted]
      max.partition.fetch.bytes: [32KiB, 1MiB]
      subscriptions: [1, 4]
predictions:
  - claim: With fetches of 1 MiB from the cache, sendfile spares the broker two copies of each byte and so at least half of its CPU, for one subscription or four.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: fetch-size, max.partition.fetch.bytes: 1MiB, socket.sendfile: true}, over: {socket.sendfile: false}, is: "<= 0.5"}
      - {figure: broker_cpu_s_per_gb, where: {part: fan-out, socket.sendfile: true}, over: {socket.sendfile: false}, is: "<= 0.5"}
  - claim: Those reads are also faster.
    checks:
      - {figure: mb_per_s, where: {part: fetch-size, max.partition.fetch.bytes: 1MiB, socket.sendfile: true}, over: {socket.sendfile: false}, is: "> 1"}
      - {figure: mb_per_s, where: {part: fan-out, socket.sendfile: true}, over: {socket.sendfile: false}, is: "> 1"}
  - claim: With fetches of 32 KiB the cost is in the requests, and sendfile saves less than half.
    checks:
      - {figure: broker_cpu_s_per_gb, where: {part: fetch-size, max.partition.fetch.bytes: 32KiB, socket.sendfile: true}, over: {socket.sendfile: false}, is: "> 0.5"}
  - claim: An evicted log does come from the disk, and sendfile still saves CPU.
    checks:
      - {figure: disk_read_mb_per_s, per: mb_per_s, where: {part: cold}, is: ">= 0.9"}
      - {figure: broker_cpu_s_per_gb, where: {part: cold, socket.sendfile: true}, over: {socket.sendfile: false}, is: "< 1"}
