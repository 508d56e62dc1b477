package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	maxTopicName = 249
	offsetDigits = 20
)

// The files of a segment are its base offset and one of these.
const (
	logSuffix       = ".log"
	indexSuffix     = ".index"
	timeIndexSuffix = ".timeindex"
	summarySuffix   = ".summary"
	cleanedSuffix   = ".cleaned"
	swapSuffix      = ".swap"
	damagedSuffix   = ".damaged"
	tempSuffix      = ".tmp"
)

// PartitionID names a partition.
type PartitionID struct {
	Topic string
	Index int32
}

// String returns the name of the partition's folder, such as "orders-0".
func (id PartitionID) String() string { return id.Topic + "-" + strconv.Itoa(int(id.Index)) }

func (id PartitionID) compare(other PartitionID) int {
	return cmp.Or(strings.Compare(id.Topic, other.Topic), cmp.Compare(id.Index, other.Index))
}

func (id PartitionID) validate() error {
	if id.Index < 0 {
		return fmt.Errorf("partition %d of topic %q is negative", id.Index, id.Topic)
	}
	return ValidateTopicName(id.Topic)
}

func parsePartitionID(name string) (PartitionID, bool) {
	dash := strings.LastIndexByte(name, '-')
	if dash < 0 {
		return PartitionID{}, false
	}
	index, err := strconv.ParseInt(name[dash+1:], 10, 32)
	id := PartitionID{name[:dash], int32(index)}
	return id, err == nil && id.validate() == nil && id.String() == name
}

// ValidateTopicName applies Kafka's rule, which also keeps a partition's folder
// inside the data folder.
func ValidateTopicName(name string) error {
	switch {
	case name == "":
		return errors.New("topic name is empty")
	case name == "." || name == "..":
		return fmt.Errorf("topic name cannot be %q", name)
	case len(name) > maxTopicName:
		return fmt.Errorf("topic name is %d bytes long; the limit is %d", len(name), maxTopicName)
	}
	for _, c := range name {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && !strings.ContainsRune("0123456789._-", c) {
			return fmt.Errorf("topic name %q holds %q; only ASCII letters, digits, '.', '_' and '-' are allowed", name, c)
		}
	}
	return nil
}

func segmentName(base int64, suffix string) string {
	const zeros = "00000000000000000000"
	digits := strconv.FormatInt(base, 10)
	return zeros[len(digits):] + digits + suffix
}

func parseSegmentName(name string) (base int64, suffix string, ok bool) {
	if len(name) <= offsetDigits || name[offsetDigits] != '.' {
		return 0, "", false
	}
	n, err := strconv.ParseUint(name[:offsetDigits], 10, 63)
	return int64(n), name[offsetDigits:], err == nil
}
