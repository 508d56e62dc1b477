package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// Java frames snappy as this header, a magic and two versions, and then blocks
// with their lengths. Other clients send one bare block.
const (
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeader     = xerialMagic + "\x00\x00\x00\x01\x00\x00\x00\x01"
	xerialLengthSize = 4
	xerialBlockSize  = 32 << 10

	// Snappy's densest element turns 3 bytes into 64.
	maxSnappyExpansion = 22
)

// snappyReader decodes either framing, one block at a time.
type snappyReader struct {
	blocks   []byte
	framed   bool
	maxBlock int
	buffer   []byte
	unread   []byte
}

func (r *snappyReader) reset(payload []byte, maxBlock int) error {
	r.blocks, r.maxBlock, r.unread = payload, maxBlock, nil
	if r.framed = bytes.HasPrefix(payload, []byte(xerialMagic)); !r.framed {
		return nil
	}
	if len(payload) < len(xerialHeader) {
		return io.ErrUnexpectedEOF
	}
	r.blocks = payload[len(xerialHeader):]
	return nil
}

func (r *snappyReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		block, err := r.nextBlock()
		if err != nil {
			return 0, err
		}
		if err := r.decode(block); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *snappyReader) nextBlock() (block []byte, err error) {
	if len(r.blocks) == 0 {
		return nil, io.EOF
	}
	if !r.framed {
		block, r.blocks = r.blocks, nil
		return block, nil
	}
	if len(r.blocks) < xerialLengthSize {
		return nil, io.ErrUnexpectedEOF
	}
	size, rest := int(bigEndian.Uint32(r.blocks)), r.blocks[xerialLengthSize:]
	if size > len(rest) {
		return nil, io.ErrUnexpectedEOF
	}
	block, r.blocks = rest[:size], rest[size:]
	return block, nil
}

func (r *snappyReader) decode(block []byte) error {
	size, err := snappy.DecodedLen(block)
	switch {
	case err != nil:
		return err
	case size > maxSnappyExpansion*len(block):
		return fmt.Errorf("a block of %d bytes cannot hold the %d it declares", len(block), size)
	case size > r.maxBlock:
		return fmt.Errorf("%w: a snappy block of %d bytes is above the limit of %d", ErrTooLarge, size, r.maxBlock)
	}
	r.buffer = slices.Grow(r.buffer[:0], size)
	// The lenient decoder also takes S2's extensions, which no consumer can read.
	r.unread, err = snappy.DecodeStrict(r.buffer[:size], block)
	return err
}

// appendXerialBlocks compresses data as the blocks that follow an xerial header.
func appendXerialBlocks(dst, data []byte) []byte {
	for block := range slices.Chunk(data, xerialBlockSize) {
		start := len(dst) + xerialLengthSize
		dst = slices.Grow(dst, xerialLengthSize+s2.MaxEncodedLen(len(block)))
		size := len(s2.EncodeSnappy(dst[start:cap(dst)], block))
		dst = bigEndian.AppendUint32(dst, uint32(size))[:start+size]
	}
	return dst
}

// The parts of an lz4 frame that decide its length.
const (
	lz4Magic           = "\x04\x22\x4d\x18"
	lz4MinHeaderSize   = 7
	lz4WordSize        = 4 // Of a block's length and of a checksum.
	lz4ContentSizeSize = 8
	lz4StoredBit       = 1 << 31

	lz4ContentChecksumFlag = 1 << 2
	lz4ContentSizeFlag     = 1 << 3
	lz4BlockChecksumFlag   = 1 << 4
	lz4IndependentFlag     = 1 << 5
	lz4VersionMask         = 0b1100_0011 // With the bits that must be clear.
	lz4Version             = 0b0100_0000
)

// checkLZ4Frame refuses what the library would decode but Java's consumer cannot:
// anything other than one complete frame of independent blocks.
func checkLZ4Frame(frame []byte) error {
	if len(frame) < lz4MinHeaderSize || !bytes.HasPrefix(frame, []byte(lz4Magic)) {
		return errors.New("not a frame")
	}
	flags := frame[len(lz4Magic)]
	if flags&lz4VersionMask != lz4Version || flags&lz4IndependentFlag == 0 {
		return errors.New("only version 1 frames of independent blocks are supported")
	}
	optional := func(flag byte, size int) int { return size * int(min(flags&flag, 1)) }
	at := lz4MinHeaderSize + optional(lz4ContentSizeFlag, lz4ContentSizeSize)
	for at+lz4WordSize <= len(frame) {
		word := binary.LittleEndian.Uint32(frame[at:])
		at += lz4WordSize
		if size := int(word &^ lz4StoredBit); size > 0 {
			at += size + optional(lz4BlockChecksumFlag, lz4WordSize)
			continue
		}
		if word == 0 && at+optional(lz4ContentChecksumFlag, lz4WordSize) == len(frame) {
			return nil
		}
		break
	}
	return errors.New("the frame does not end where the batch does")
}
