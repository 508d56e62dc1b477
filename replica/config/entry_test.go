package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	const clean = "broker.rack=süd\n\n# not continued \\\nlisteners=A://:1,\\\n  CONTROLLER://:2\nnode.id : 3\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	path := filepath.Join(t.TempDir(), "server.properties")
	want := []Entry{{"broker.rack", "süd", path + ":1"}, {"listeners", "A://:1,CONTROLLER://:2", path + ":4"}, {"node.id", "3", path + ":6"}}
	for name, text := range map[string]string{
		"clean":            clean,
		"byte order mark":  "\ufeff" + clean,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"padded":           strings.ReplaceAll(clean, "\n", " \t\n  "),
		"no final newline": strings.TrimSpace(clean),
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, error %v", name, got, err)
		}
	}
}

func TestTypedValuesMeanWhatTheirAuthorMeant(t *testing.T) {
	for input, want := range map[string]string{ // "" is a refusal
		"log.retention.bytes=1kb":                 "1000",
		"log.retention.bytes=1KiB":                "1024",
		"log.retention.bytes=1.5 GiB":             "1610612736",
		`log.retention.bytes="20_000"`:            "20000",
		"log.retention.bytes=9223372036854775807": "9223372036854775807",
		"log.retention.bytes=9000PiB":             "",
		"log.retention.bytes=1,5kb":               "",
		"log.retention.bytes=1.000":               "",
		"log.retention.ms=5m":                     "300000",
		"log.retention.ms=5kb":                    "",
		"log.retention.hours=90m":                 "",
		"max.connections=20k":                     "20000",
		"max.connections=20kb":                    "",
		"max.connections=5 # five":                "",
		"log.cleaner.io.max.bytes.per.second=1MB": "1000000.0",
		"socket.sendfile='False'":                 "false",
		"log.cleanup.policy=Compact, DELETE":      "compact,delete",
	} {
		e := entries(t, input)[0]
		s, _ := LookupBroker(e.Name)
		if got, err := s.Normalize(e.Value); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, error %v; want %q", input, got, err, want)
		}
	}
}

func FuzzAnyFileIsReadOrRefused(f *testing.F) {
	for _, seed := range []string{"a=\\u12", "=", "\\", "a=b\\", "listeners=://", "log.dirs=,", "node.id=\x00", "process.roles=controller\nlisteners="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		all, err := ParseProperties(text, "f")
		if err != nil {
			return
		}
		b, _, err := NewBroker(all)
		if err == nil && (len(b.Voters) == 0 || b.PeerListen == "" || b.DataDir == "") {
			t.Errorf("accepted a node that cannot run: %+v", b)
		}
	})
}
