//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// unshared are the fields of a reply that two correct brokers need not agree on:
// prose, addresses, and ids that they make up. Every other field is compared.
var unshared = []string{
	"Version", "UnknownTags", "ErrorMessage", "ErrorRecords", "Documentation",
	"Host", "Port", "ClientHost", "ClusterID", "TopicID", "Dir",
}

// facts turns a reply into one line for each thing that it says. Their order is
// left open by the protocol, as is whether a topic or an answer is listed twice.
func facts(resp kmsg.Response, aliases map[string]string) []string {
	lines := factsOf(reflect.ValueOf(resp).Elem(), kmsg.NameForKey(resp.Key()), aliases)
	slices.Sort(lines)
	return slices.Compact(lines)
}

func factsOf(item reflect.Value, line string, aliases map[string]string) (lines []string) {
	var lists []reflect.Value
	said := 0
	for field, value := range item.Fields() {
		switch {
		case slices.Contains(unshared, field.Name) || isBlank(value):
		case value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct:
			lists = append(lists, value)
		default:
			text := render(value)
			line += " " + field.Name + ":" + cmp.Or(aliases[strings.Trim(text, `"`)], text)
			said++
		}
	}
	for _, list := range lists {
		for _, child := range list.Seq2() {
			lines = append(lines, factsOf(child, line+" /", aliases)...)
		}
	}
	if namesOnlyATopic := said <= 1 && item.FieldByName("Partitions").IsValid(); namesOnlyATopic {
		return lines
	}
	return append(lines, line)
}

// isBlank reports whether a field is zero, empty, or an optional part left as it was.
func isBlank(v reflect.Value) bool {
	blank := reflect.New(v.Type())
	if part, ok := blank.Interface().(interface{ Default() }); ok {
		part.Default()
	}
	return v.Kind() == reflect.Slice && v.Len() == 0 || reflect.DeepEqual(v.Interface(), blank.Elem().Interface())
}

func renderRequest(req kmsg.Request) string {
	return kmsg.NameForKey(req.Key()) + render(reflect.ValueOf(req))
}

func render(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return render(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !isBlank(value) {
				parts = append(parts, field.Name+":"+render(value))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Slice:
		if data, ok := v.Interface().([]byte); ok {
			return cmp.Or(renderBatches(data), fmt.Sprintf("%x", data))
		}
		for _, item := range v.Seq2() {
			parts = append(parts, render(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.String:
		return fmt.Sprintf("%.60q", v.String())
	default:
		return fmt.Sprint(v.Interface())
	}
}

// renderBatches is empty unless data begins with a whole batch.
func renderBatches(data []byte) string {
	var text strings.Builder
	for {
		b, rest, err := record.Next(data)
		if err != nil {
			return text.String()
		}
		maxTimestamp := b.MaxTimestamp()
		if b.IsLogAppendTime() {
			maxTimestamp = 0 // Each broker reads its own clock.
		}
		records := crc32.NewIEEE()
		for r, err := range b.Records(math.MaxInt32) {
			fmt.Fprintf(records, "%d %d %#v %#v %v", r.Offset, min(r.Timestamp, maxTimestamp), r.Key, r.Value, err)
		}
		fmt.Fprintf(&text, "(%d-%d %s epoch=%d producer=%d/%d/%d time=%d damage=%v records=%08x)", b.BaseOffset(), b.LastOffset(), b.Codec(),
			b.LeaderEpoch(), b.ProducerID(), b.ProducerEpoch(), b.BaseSequence(), maxTimestamp, b.Verify(), records.Sum32())
		data = rest
	}
}
