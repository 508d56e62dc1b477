package omb

import (
	"strings"

	"github.com/highwater-log/highwater/bench/internal/suite"
)

// property is a setting of Kafka's Java clients.
type property struct {
	block      string // the one client that reads it, or commonBlock for both
	form       form
	without    string // why it has no effect; if empty, it is the harness's setting of the same name
	isSecurity bool
}

func (p property) appliesIn(block string) bool {
	return block == commonBlock || p.block == commonBlock || p.block == block
}

const (
	noTransactions = "records are sent without transactions"
	ownTiming      = "the harness has its own timeouts and retries"
	ownClient      = "the harness's client has no such setting"
	ownGroups      = "the harness names and runs its own groups"
	ownCommits     = "a group commits its offsets every 5 s"
	ownFetches     = "a fetch returns at the first byte, and waits at most 500 ms"
)

var clientProperties = func() map[string]property {
	all := map[string]property{}
	define := func(p property, names string) {
		for name := range strings.FieldsSeq(names) {
			if all[name] = p; p.form == nil {
				all[name] = property{block: p.block, form: func(text string) (string, error) { return suite.Normalize(name, text) }}
			}
		}
	}
	without := func(block string, f form, why, names string) {
		define(property{block: block, form: f, without: why}, names)
	}

	define(property{block: producerBlock}, `acks batch.size linger.ms compression.type enable.idempotence
		max.in.flight.requests.per.connection buffer.memory`)
	define(property{block: consumerBlock}, `max.partition.fetch.bytes client.rack`)
	define(property{block: commonBlock, form: anything}, `bootstrap.servers`)
	define(property{block: commonBlock, form: anything, isSecurity: true}, `security.protocol security.providers
		sasl.mechanism sasl.jaas.config sasl.username sasl.password sasl.client.callback.handler.class sasl.login.class
		sasl.login.callback.handler.class sasl.kerberos.service.name sasl.oauthbearer.token.endpoint.url
		ssl.protocol ssl.enabled.protocols ssl.cipher.suites ssl.provider ssl.endpoint.identification.algorithm
		ssl.truststore.type ssl.truststore.location ssl.truststore.password ssl.truststore.certificates
		ssl.keystore.type ssl.keystore.location ssl.keystore.password ssl.key.password ssl.keystore.certificate.chain ssl.keystore.key
		ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.engine.factory.class ssl.secure.random.implementation`)

	without(commonBlock, orDefault(whole), ownTiming, `request.timeout.ms default.api.timeout.ms retries retry.backoff.ms retry.backoff.max.ms
		reconnect.backoff.ms reconnect.backoff.max.ms metadata.max.age.ms connections.max.idle.ms
		socket.connection.setup.timeout.ms socket.connection.setup.timeout.max.ms metadata.recovery.rebootstrap.trigger.ms`)
	without(commonBlock, orDefault(size), "the system sizes the sockets' buffers", `send.buffer.bytes receive.buffer.bytes`)
	without(commonBlock, whole, ownClient, `metrics.num.samples metrics.sample.window.ms`)
	without(commonBlock, boolean, ownClient, `enable.metrics.push auto.include.jmx.reporter`)
	without(commonBlock, anything, ownClient, `client.id client.dns.lookup interceptor.classes metric.reporters
		metrics.recording.level metadata.recovery.strategy config.providers`)

	without(producerBlock, whole, ownTiming, `delivery.timeout.ms max.block.ms metadata.max.idle.ms`)
	without(producerBlock, size, "batch.size bounds what a request holds for each partition", `max.request.size`)
	without(producerBlock, anything, noTransactions, `transactional.id transaction.timeout.ms`)
	without(producerBlock, anything, "a codec runs at its default level", `compression.gzip.level compression.lz4.level compression.zstd.level`)
	without(producerBlock, anything, "records are partitioned by key, or else a batch to each partition in turn", `partitioner.class
		partitioner.ignore.keys partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms`)
	without(producerBlock, anything, ownClient, `key.serializer value.serializer`)

	without(consumerBlock, oneOf("earliest", "latest", "none"), "consumers read new topics from their start", `auto.offset.reset`)
	without(consumerBlock, oneOf("read_uncommitted", "read_committed"), noTransactions, `isolation.level`)
	without(consumerBlock, boolean, ownCommits, `enable.auto.commit`)
	without(consumerBlock, whole, ownCommits, `auto.commit.interval.ms`)
	without(consumerBlock, whole, ownGroups, `session.timeout.ms heartbeat.interval.ms max.poll.interval.ms`)
	without(consumerBlock, oneOf("classic", "consumer"), ownGroups, `group.protocol`)
	without(consumerBlock, anything, ownGroups, `group.id group.instance.id group.remote.assignor partition.assignment.strategy`)
	without(consumerBlock, size, ownFetches, `fetch.min.bytes`)
	without(consumerBlock, whole, ownFetches, `fetch.max.wait.ms`)
	without(consumerBlock, size, ownClient, `fetch.max.bytes`)
	without(consumerBlock, whole, ownClient, `max.poll.records`)
	without(consumerBlock, boolean, ownClient, `check.crcs exclude.internal.topics allow.auto.create.topics`)
	without(consumerBlock, anything, ownClient, `key.deserializer value.deserializer`)
	return all
}()
