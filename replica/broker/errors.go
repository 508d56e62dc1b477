package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
)

// maxMessageBytes keeps a message that quotes a client within a Kafka string.
const maxMessageBytes = 1024

// kafkaErrors translates the errors of the layers that know nothing of Kafka's codes.
var kafkaErrors = []struct {
	cause error
	kafka *kerr.Error
}{
	{record.ErrCorrupt, kerr.CorruptMessage},
	{record.ErrInvalid, kerr.InvalidRecord},
	{record.ErrOldFormat, kerr.InvalidRecord},
	{record.ErrTooLarge, kerr.MessageTooLarge},
	{record.ErrTimestamp, kerr.InvalidTimestamp},
	{record.ErrCodec, kerr.UnsupportedCompressionType},
	{engine.ErrOutOfOrderSequence, kerr.OutOfOrderSequenceNumber},
	{engine.ErrStaleProducerEpoch, kerr.InvalidProducerEpoch},
	{engine.ErrBatchExceedsSegment, kerr.RecordListTooLarge},
	{engine.ErrOffsetOutOfRange, kerr.OffsetOutOfRange},
	{engine.ErrClosed, kerr.NotLeaderForPartition},
	{context.DeadlineExceeded, kerr.RequestTimedOut},
	{context.Canceled, kerr.RequestTimedOut},
}

// errorCode is Kafka's code for err. What is not listed came from the disk.
func errorCode(err error) int16 {
	if err == nil {
		return 0
	}
	if kafka, ok := errors.AsType[*kerr.Error](err); ok {
		return kafka.Code
	}
	for _, known := range kafkaErrors {
		if errors.Is(err, known.cause) {
			return known.kafka.Code
		}
	}
	return kerr.KafkaStorageError.Code
}

// describe gives the code and the message for a reply.
func describe(err error) (int16, *string) {
	if err == nil {
		return 0, nil
	}
	message := err.Error()
	if kafka, ok := err.(*kerr.Error); ok { //nolint:errorlint // A wrapper has more to say.
		message = kafka.Description
	}
	message = fmt.Sprintf("%.*s", maxMessageBytes, message)
	return errorCode(err), &message
}

// refusal is one of Kafka's errors with a reason of the broker's own.
type refusal struct {
	kafka  *kerr.Error
	reason string
}

func refuse(kafka *kerr.Error, format string, args ...any) error {
	return refusal{kafka, fmt.Sprintf(format, args...)}
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.kafka }
