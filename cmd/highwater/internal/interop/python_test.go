//go:build interop

package interop

import (
	"strconv"
	"testing"
)

func (b bootstrap) python(args ...string) command {
	return program(b.t, append([]string{python, "testdata/client.py", b.address}, args...)...)
}

func TestPythonWritesAndReadsEveryCodec(t *testing.T) {
	t.Parallel()
	b, each := trio.at(t), 100
	topic := b.createTopic("python-codecs", 1)
	var all []string
	for i, codec := range codecs {
		values := numbered(codec.String(), each)
		offsets := b.python("produce", topic, codec.String()).reading(values).run().lines()
		wantEqual(t, "the last offset", offsets[each-1], strconv.Itoa((i+1)*each-1))
		all = append(all, values...)
		wantCodec(t, b.read(topic, len(all))[i*each:], codec)
	}
	wantEqual(t, "values", b.python("consume", topic, strconv.Itoa(len(all))).run().lines(), all)
}

func TestPythonGroupResumesWhereItCommitted(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	b.python("create", "python-group", "3").run().prints("^python-group$")
	for _, round := range []string{"first", "second"} {
		values := numbered(round, 90)
		b.write("python-group", 3, values)
		wantEqual(t, round+" run", sorted(b.python("consume", "python-group", "90").run().lines()), values)
	}
}
