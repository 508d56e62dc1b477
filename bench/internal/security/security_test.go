package security

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/highwater-log/highwater/bench/internal/load"
)

const secret = "hunter2secret"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// party is a self-signed certificate with its key.
type party struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func newParty(addresses ...net.IP) party {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{IPAddresses: addresses, DNSNames: []string{"party.invalid"}, NotAfter: time.Now().Add(time.Hour)}
	return party{key, must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))}
}

func asPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (p party) pem() string { return asPEM("CERTIFICATE", p.certificate.Raw) }

// folded writes PEM into a properties file as Kafka's manual does.
func folded(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " \\\n  ") }

func serve(t *testing.T, server, client party, options ...kfake.Opt) []string {
	t.Helper()
	settings := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{server.certificate.Raw}, PrivateKey: server.key}}}
	if client.key != nil {
		settings.ClientAuth, settings.ClientCAs = tls.RequireAndVerifyClientCert, poolOf([]*x509.Certificate{client.certificate})
	}
	cluster := must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.TLS(settings), kfake.SeedTopics(1, "stock", "raw"))...))
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()
}

func read(t *testing.T, properties string, stores map[string][]byte) (Client, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range stores {
		must(0, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	path := filepath.Join(dir, "client.properties")
	must(0, os.WriteFile(path, []byte(properties), 0o600))
	return Read(path)
}

func ping(t *testing.T, addresses []string, c Client) error {
	t.Helper()
	client := must(kgo.NewClient(append(c.Options, kgo.SeedBrokers(addresses...))...))
	defer client.Close()
	return client.Ping(t.Context())
}

func TestBothClientsMeasureOverTLSWithEachMechanism(t *testing.T) {
	server := newParty(net.IPv4(127, 0, 0, 1))
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		addresses := serve(t, server, party{}, kfake.EnableSASL(), kfake.Superuser(mechanism, "ann", `a "b";c`))
		c := must(read(t, "\ufeffsecurity.protocol=sasl_ssl\r\nsasl.mechanism = "+mechanism+"\r\nssl.truststore.location=ca.pem\r\n"+
			"sasl.jaas.config=some.LoginModule required \\\r\n  username='ann' \\\r\n  password=\"a \\\\\"b\\\\\";c\";\r\nclient.id=x\r\n",
			map[string][]byte{"ca.pem": []byte(server.pem())}))
		if c.Summary != "SASL_SSL "+mechanism || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], ":7: client.id has no effect") {
			t.Errorf("read as %q, with warnings %q", c.Summary, c.Warnings)
		}
		for _, client := range []load.Client{load.Stock, load.Raw} {
			spec := load.DefaultSpec()
			spec.Client, spec.Rate, spec.Warmup, spec.Duration = client, 1000, 0, 20*time.Millisecond
			m := must(load.Run(t.Context(), spec, load.Target{Bootstrap: addresses, Topics: []string{string(client)}, Options: c.Options}, load.Hooks{}))
			if m.Invalid != "" || m.Counts.Received != 20 {
				t.Errorf("%s with %s: %+v %s", client, mechanism, m.Counts, m.Invalid)
			}
		}
	}
}

func TestEveryKindOfStoreProvesBothSides(t *testing.T) {
	server, client := newParty(net.IPv4(127, 0, 0, 1)), newParty()
	addresses, plainKey := serve(t, server, client), must(x509.MarshalPKCS8PrivateKey(client.key))
	jks, jksBytes := keystore.New(), bytes.Buffer{}
	must(0, jks.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X509", Content: server.certificate.Raw}}))
	must(0, jks.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{
		PrivateKey: plainKey, CertificateChain: []keystore.Certificate{{Type: "X509", Content: client.certificate.Raw}},
	}, []byte(secret)))
	must(0, jks.Store(&jksBytes, []byte(secret)))
	stores := map[string][]byte{
		"trust.pem": []byte(server.pem()), "own.pem": []byte(asPEM("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(client.key, []byte(secret), nil))) + client.pem()),
		"trust.jks": jksBytes.Bytes(), "own.jks": jksBytes.Bytes(),
		"trust.p12": must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{server.certificate}, secret)),
		"own.p12":   must(pkcs12.Modern.Encode(client.key, client.certificate, nil, secret)),
	}
	const inFiles = "security.protocol=SSL\nssl.truststore.location=trust.%s\nssl.keystore.location=own.%[1]s\nssl.truststore.password=%s\nssl.keystore.password=%[2]s"
	for _, kind := range []string{"pem", "jks", "p12"} {
		if err := ping(t, addresses, must(read(t, fmt.Sprintf(inFiles, kind, secret), stores))); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
		if _, err := read(t, fmt.Sprintf(inFiles, kind, secret+"x"), stores); err == nil || !strings.Contains(err.Error(), "password") || strings.Contains(err.Error(), secret) {
			t.Errorf("%s with a wrong password: %v", kind, err)
		}
	}
	inline := "security.protocol=SSL\nssl.truststore.certificates=" + folded(server.pem()) +
		"\nssl.keystore.certificate.chain=" + folded(client.pem()) + "\nssl.keystore.key=" + folded(asPEM("PRIVATE KEY", plainKey))
	if err := ping(t, addresses, must(read(t, inline, nil))); err != nil {
		t.Errorf("inline: %v", err)
	}
}

func TestSparingTheHostNameStillChecksTheCertificate(t *testing.T) {
	const spare = "\nssl.endpoint.identification.algorithm="
	server := newParty()
	addresses := serve(t, server, party{})
	for trust, passes := range map[string]bool{folded(server.pem()): false, folded(server.pem()) + spare: true, folded(newParty().pem()) + spare: false} {
		if err := ping(t, addresses, must(read(t, "security.protocol=SSL\nssl.truststore.certificates="+trust, nil))); (err == nil) != passes {
			t.Errorf("should pass: %t; got %v", passes, err)
		}
	}
}

func TestMistakesAreNamedWithoutTheirSecrets(t *testing.T) {
	const sasl = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
	for properties, want := range map[string]string{
		sasl + `sasl.jaas.config=M required pasword="` + secret + `";`: ":3: sasl.jaas.config: must hold",
		sasl + "sasl.jaas.config=M required\npassword=" + secret:       ":4: this line is not a setting",
		sasl + "sasl.password=\n" + secret + ".x":                      ":4: this line is not a setting",
		sasl + `sasl.password=\u` + secret:                             ":3: not a properties file",
		sasl + "sasl.jaas.confg=" + secret:                             "the nearest that is supported is sasl.jaas.config",
		"securty.protocol=SSL":                                         "the nearest that is supported is security.protocol",
		"sasl.password=" + secret:                                      "security.protocol: is missing",
		"security.protocol=TLS":                                        ":1: security.protocol: must be",
		"security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI":            ":2: sasl.mechanism: must be PLAIN",
		"security.protocol=SSL\nssl.truststore.location=absent":        "no such file",
		"security.protocol=SSL\nssl.keystore.location=-----" + secret:  "must name a file",
	} {
		if _, err := read(t, properties, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q:\n got %v\nwant %s", properties, err, want)
		}
	}
}
