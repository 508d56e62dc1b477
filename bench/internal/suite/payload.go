package suite

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const filePrefix = "file:"

// payload is the setting of that name. The zero value is random bytes.
type payload struct {
	ratio float64
	file  string
}

var payloadKind = kind[payload]{"random, a ratio from 1x to 1000x, or file:PATH", func(text string) (payload, bool) {
	if ratio, ok := parseNumber(strings.TrimSuffix(strings.ToLower(text), "x")); ok {
		return payload{ratio: ratio}, ratio >= 1 && ratio <= 1000
	}
	if strings.EqualFold(text, "random") {
		return payload{}, true
	}
	file := strings.TrimPrefix(text, filePrefix)
	return payload{file: file}, file != ""
}, func(p payload) string {
	switch {
	case p.file != "":
		return filePrefix + p.file
	case p.ratio > 1:
		return formatNumber(p.ratio) + "x"
	}
	return "random"
}}

// Payloads holds the content of payload files by their base names, which is
// all that a result records of their paths.
type Payloads map[string][]byte

// adopt reads the file that a value of the setting names, if any, and returns
// the value with only the file's base name.
func (p Payloads) adopt(dir, value string) (string, error) {
	path, isFile := strings.CutPrefix(value, filePrefix)
	if !isFile {
		return value, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("must be %s: %w", payloadKind.want, err)
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxBuffer+1))
	if err != nil {
		return "", err
	}
	if len(content) == 0 || len(content) > maxBuffer {
		return "", fmt.Errorf("%s must hold from 1 byte to 64 MiB", path)
	}
	name := filepath.Base(path)
	if other, taken := p[name]; taken && !bytes.Equal(other, content) {
		return "", fmt.Errorf("two different files are named %s; rename one", name)
	}
	p[name] = content
	return filePrefix + name, nil
}
