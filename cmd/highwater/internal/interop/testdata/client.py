"""Drives kafka-python with its defaults: client.py ADDRESS ACTION TOPIC [ARGUMENT]."""

import sys

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import NewTopic


def create(address, topic, partitions):
    admin = KafkaAdminClient(bootstrap_servers=address)
    admin.create_topics([NewTopic(topic, int(partitions), 3)])
    print(*admin.list_topics(), sep="\n")
    admin.close()


def produce(address, topic, codec):
    producer = KafkaProducer(bootstrap_servers=address, compression_type=None if codec == "none" else codec)
    for sent in [producer.send(topic, line.rstrip(b"\n")) for line in sys.stdin.buffer]:
        print(sent.get().offset)
    producer.close()


def consume(address, topic, count):
    consumer = KafkaConsumer(topic, bootstrap_servers=address, group_id=topic, auto_offset_reset="earliest")
    for _ in range(int(count)):
        print(next(consumer).value.decode())
    consumer.commit()
    consumer.close()


def transact(address, topic):
    KafkaProducer(bootstrap_servers=address, transactional_id=topic).init_transactions()


if __name__ == "__main__":
    address, action, *arguments = sys.argv[1:]
    {"create": create, "produce": produce, "consume": consume, "transact": transact}[action](address, *arguments)
