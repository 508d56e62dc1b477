package record

// Producer identifies an idempotent producer's batch.
type Producer struct {
	ID           int64
	Epoch        int16
	BaseSequence int32
}

// Builder makes batches as a producer sends them. The zero value is ready to
// use, and its buffer is reused from one batch to the next.
type Builder struct {
	Codec    Codec     // One of the five constants.
	Producer *Producer // Nil for a producer that is not idempotent.

	records                     []byte
	count                       int32
	baseTimestamp, maxTimestamp int64
}

// Add copies a record into the batch. A nil key or value is null.
func (b *Builder) Add(timestamp int64, key, value []byte) {
	if b.count == 0 {
		b.baseTimestamp, b.maxTimestamp = timestamp, timestamp
	}
	b.maxTimestamp = max(b.maxTimestamp, timestamp)
	const noHeaders = "\x00"
	fieldsSize := bytesSize(key) + bytesSize(value) + len(noHeaders)
	b.records = appendPrefix(b.records, timestamp-b.baseTimestamp, int64(b.count), fieldsSize)
	b.records = append(appendBytes(appendBytes(b.records, key), value), noHeaders...)
	b.count++
}

// Build appends the batch to dst[:0] and forgets its records. Codec and Producer
// stay as they are.
func (b *Builder) Build(dst []byte) Batch {
	producer := Producer{ID: -1, Epoch: -1, BaseSequence: -1}
	if b.Producer != nil {
		producer = *b.Producer
	}
	header := Batch(append(dst[:0], make([]byte, HeaderSize)...))
	header.Stamp(0, -1)
	header[atMagic] = magic
	header.setInt32(atLastOffsetDelta, b.count-1)
	header.setInt64(atBaseTimestamp, b.baseTimestamp)
	header.setInt64(atMaxTimestamp, b.maxTimestamp)
	header.setInt64(atProducerID, producer.ID)
	bigEndian.PutUint16(header[atProducerEpoch:], uint16(producer.Epoch))
	header.setInt32(atBaseSequence, producer.BaseSequence)
	header.setInt32(atCount, b.count)

	e := newEncoder(header, b.Codec)
	e.write(b.records)
	b.records, b.count = b.records[:0], 0
	return e.close().finish()
}

// Single returns an uncompressed batch of one record.
func Single(timestamp int64, key, value []byte) Batch {
	var b Builder
	b.Add(timestamp, key, value)
	return b.Build(make([]byte, 0, HeaderSize+len(b.records)))
}
