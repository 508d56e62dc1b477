package security

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func (f file) sasl() (sasl.Mechanism, error) {
	const jaas = "sasl.jaas.config"
	options := jaasOptions(f.value(jaas))
	// The plural and the two others are how librdkafka's clients spell it.
	name := strings.ToUpper(cmp.Or(f.value("sasl.mechanism"), f.value("sasl.mechanisms")))
	user, password := cmp.Or(options["username"], f.value("sasl.username")), cmp.Or(options["password"], f.value("sasl.password"))
	scrambled := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(options["tokenauth"], "true")}
	mechanism, ok := map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: user, Pass: password}.AsMechanism(),
		"SCRAM-SHA-256": scrambled.AsSha256Mechanism(),
		"SCRAM-SHA-512": scrambled.AsSha512Mechanism(),
	}[name]
	if !ok {
		return nil, f.blame("sasl.mechanism", errors.New("must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"))
	}
	if user == "" || password == "" {
		return nil, f.blame(jaas, errors.New(`must hold username="..." and password="..."`))
	}
	return mechanism, nil
}

var (
	jaasOption = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

// jaasOptions reads the pairs of: some.LoginModule required username="ann" password='x';
func jaasOptions(text string) map[string]string {
	options := map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(text, -1) {
		options[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3], "$1") + match[4]
	}
	return options
}
