// Package security reads how to reach a protected cluster from a client's
// properties file, as Kafka's own tools take it: TLS, and SASL PLAIN or SCRAM.
// Its errors and warnings never quote a value that may be a secret.
package security

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/replica/config"
)

// Client is how to connect. The zero value is plain text.
type Client struct {
	Options  []kgo.Opt
	Summary  string // protocol and mechanism, fit for a result
	Warnings []string
}

var honoured = []string{
	"security.protocol", "sasl.mechanism", "sasl.mechanisms", "sasl.jaas.config", "sasl.username", "sasl.password",
	"ssl.protocol", "ssl.enabled.protocols", "ssl.endpoint.identification.algorithm",
	"ssl.truststore.type", "ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.certificates",
	"ssl.keystore.type", "ssl.keystore.location", "ssl.keystore.password", "ssl.key.password",
	"ssl.keystore.certificate.chain", "ssl.keystore.key",
}

// file is the entries of a properties file, by name.
type file struct {
	path    string
	entries map[string]config.Entry
}

func (f file) value(name string) string { return f.entries[name].Value }

// blame prefixes err with the entry's place and name.
func (f file) blame(name string, err error) error {
	return fmt.Errorf("%s: %s: %w", cmp.Or(f.entries[name].Origin, f.path), name, err)
}

// Read loads a client's properties, and the stores that they name.
func Read(path string) (Client, error) {
	entries, err := config.ReadFile(path)
	if errors.As(err, new(*fs.PathError)) {
		return Client{}, err
	} else if err != nil { // The parser may quote the line.
		place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), path), " ")
		return Client{}, fmt.Errorf(`%s%s not a properties file of up to 1 MiB (write a backslash as \\)`, path, place)
	}
	return FromEntries(path, entries)
}

// FromEntries is Read for properties that came from the file at path.
func FromEntries(path string, entries []config.Entry) (Client, error) {
	var c Client
	f := file{path, map[string]config.Entry{}}
	for _, e := range entries {
		if slices.Contains(honoured, e.Name) {
			f.entries[e.Name] = e
		} else if err := checkIgnorable(e); err != nil {
			return Client{}, fmt.Errorf("%s: %w", e.Origin, err)
		} else {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %s has no effect: only security comes from this file, and the rest from --set", e.Origin, e.Name))
		}
	}
	err := c.protect(f)
	return c, err
}

var settingName = regexp.MustCompile(`^[a-z]+(\.[a-z0-9]+)+$|^(acks|retries)$`)

// checkIgnorable refuses a line that is, or may have been meant to be, about security.
func checkIgnorable(e config.Entry) error {
	if !settingName.MatchString(e.Name) || e.Value == "" && !strings.HasSuffix(e.Name, ".id") && !isAboutSecurity(e.Name) {
		return errors.New(`this line is not a setting; if it continues the one above, end that with \`)
	}
	if nearest := config.Nearest(e.Name, honoured); isAboutSecurity(e.Name) || levenshtein.ComputeDistance(e.Name, nearest) <= 2 {
		return fmt.Errorf("%s is unknown or not supported; the nearest that is supported is %s", e.Name, nearest)
	}
	return nil
}

func isAboutSecurity(name string) bool {
	family, _, _ := strings.Cut(name, ".")
	return family == "security" || family == "ssl" || family == "sasl"
}

func (c *Client) protect(f file) error {
	const protocol = "security.protocol"
	c.Summary = strings.ToUpper(cmp.Or(f.value(protocol), "PLAINTEXT"))
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, c.Summary) {
		return f.blame(protocol, errors.New("must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"))
	}
	if f.value(protocol) == "" && len(f.entries) > 0 {
		return f.blame(protocol, errors.New("is missing, and without it the file's other security settings would not apply"))
	}
	if strings.HasSuffix(c.Summary, "SSL") {
		settings, err := f.tls()
		if err != nil {
			return err
		}
		c.Options = append(c.Options, kgo.DialTLSConfig(settings))
	}
	if strings.HasPrefix(c.Summary, "SASL") {
		mechanism, err := f.sasl()
		if err != nil {
			return err
		}
		c.Options, c.Summary = append(c.Options, kgo.SASL(mechanism)), c.Summary+" "+mechanism.Name()
	}
	return nil
}

// locate finds a store as Java would, in the working directory, or else beside the file.
func (f file) locate(name string) []string {
	path := f.value(name)
	if filepath.IsAbs(path) {
		return []string{path}
	}
	return []string{path, filepath.Join(filepath.Dir(f.path), path)}
}
