// Package interop proves that stock Kafka clients and tools work against
// highwater, and that highwater answers requests as Apache Kafka does.
//
// It holds only tests. They need kcat, Java, Kafka's jars and kafka-python, so
// they sit behind the build tag "interop"; run them with `make interop`.
package interop
