package bench

import (
	"io/fs"
	"strings"
)

// logFiles is the bytes in the files of a trial's topics.
type logFiles struct {
	log int64
	// Of all but each replica's last segment, whose indexes Kafka preallocates and highwater keeps partly in memory.
	sealed, offsetIndex, timeIndex int64
}

// add takes in a node's data folder. It passes over the files that are deleted meanwhile.
func (l *logFiles) add(data fs.FS, topicPrefix string) {
	size := func(name string) int64 {
		if info, err := fs.Stat(data, name); err == nil {
			return info.Size()
		}
		return 0
	}
	replicas, _ := fs.Glob(data, topicPrefix+"*") // It fails only on a bad pattern.
	for _, replica := range replicas {
		segments, _ := fs.Glob(data, replica+"/*.log") // Names sort by offset.
		for i, segment := range segments {
			bytes, stem := size(segment), strings.TrimSuffix(segment, ".log")
			l.log += bytes
			if i < len(segments)-1 {
				l.sealed += bytes
				l.offsetIndex += size(stem + ".index")
				l.timeIndex += size(stem + ".timeindex")
			}
		}
	}
}
