// Package broker runs a node: it wires the store, the controller and replication
// together, and answers Kafka's requests, one file for each.
package broker
