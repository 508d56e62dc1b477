package engine

import (
	"errors"
	"fmt"
)

// Errors to test for with [errors.Is].
var (
	ErrOutOfOrderSequence  = errors.New("producer's sequence number is out of order")
	ErrStaleProducerEpoch  = errors.New("producer's epoch is stale")
	ErrBatchExceedsSegment = errors.New("batch is larger than a segment")
	ErrOverlap             = errors.New("batch starts below the log end")
	ErrOffsetOutOfRange    = errors.New("offset is out of range")
	ErrTruncated           = errors.New("the bytes were truncated from the log")
	ErrAborted             = errors.New("the log changed under the cleaner")
	ErrOffline             = errors.New("data folder is offline")
	ErrClosed              = errors.New("log is closed")
	ErrReadOnly            = errors.New("log is read-only")
)

// DamageError locates bytes that are not what was written.
type DamageError struct {
	File     string
	Position int64
	Cause    error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d: %v", e.File, e.Position, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }
