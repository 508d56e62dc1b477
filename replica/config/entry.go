package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes stops a wrong path, such as a segment's, from filling memory.
const maxFileBytes = 1 << 20

// An Entry gives a setting a value. Neither has been checked.
type Entry struct {
	Name, Value string
	Origin      string // such as "server.properties:12" or "--set"; for messages only
}

// ParseEntry reads name=value.
func ParseEntry(kv, origin string) (Entry, error) {
	name, text, ok := strings.Cut(kv, "=")
	name = strings.TrimSpace(name)
	if !ok || name == "" {
		return Entry{}, fmt.Errorf("%s: %q is not of the form name=value", origin, kv)
	}
	return Entry{Name: name, Value: strings.TrimSpace(text), Origin: origin}, nil
}

// blame prefixes err with the entry's origin and name.
func (e Entry) blame(err error) error {
	name := e.Name
	if quoted := fmt.Sprintf("%.100q", name); quoted != `"`+name+`"` {
		name = quoted
	}
	if e.Origin == "" {
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s: %s: %w", e.Origin, name, err)
}

func (e Entry) blamef(format string, args ...any) error {
	return e.blame(fmt.Errorf(format, args...))
}

// ReadFile reads a file in Java's properties syntax, in UTF-8 or, after a byte
// order mark, UTF-16.
func ReadFile(path string) ([]Entry, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	decoded := transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: too large for a properties file: the limit is 1 MiB", path)
	}
	return ParseProperties(string(text), path)
}

// ParseProperties reads text that came from path. It hands the library one entry
// at a time, because that does not tell which line an entry came from.
func ParseProperties(text, path string) ([]Entry, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	var entries []Entry
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		origin := fmt.Sprintf("%s:%d", path, i+1)
		var joined bytes.Buffer
		for ; continues(line) && i+1 < len(lines); i++ {
			joined.WriteString(line[:len(line)-1])
			line = strings.TrimSpace(lines[i+1])
		}
		joined.WriteString(line)
		parsed, err := loader.LoadBytes(joined.Bytes())
		if err != nil {
			return nil, fmt.Errorf("%s: not a name=value line (write a backslash as \\\\): %w", origin, err)
		}
		for name, text := range parsed.Map() {
			entries = append(entries, Entry{Name: name, Value: strings.TrimSpace(text), Origin: origin})
		}
	}
	return entries, nil
}

// continues reports whether a line ends in a backslash that is not escaped.
func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}
