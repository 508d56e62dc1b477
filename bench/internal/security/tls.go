package security

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"strings"
)

func (f file) tls() (*tls.Config, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if enabled := f.value("ssl.enabled.protocols"); enabled != "" {
		if !strings.Contains(enabled, "TLSv1.2") {
			settings.MinVersion = tls.VersionTLS13
		}
		if !strings.Contains(enabled, "TLSv1.3") {
			settings.MaxVersion = tls.VersionTLS12
		}
	}
	if f.value("ssl.protocol") == "TLSv1.2" {
		settings.MaxVersion = tls.VersionTLS12
	}
	if settings.MaxVersion != 0 && settings.MaxVersion < settings.MinVersion {
		return nil, f.blame("ssl.enabled.protocols", errors.New("leaves neither TLSv1.2 nor TLSv1.3 to use"))
	}
	var err error
	if settings.RootCAs, err = f.trusted(); err != nil {
		return nil, err
	}
	if settings.Certificates, err = f.identity(); err != nil {
		return nil, err
	}
	// Set to nothing, it spares the host name the check, and not the certificate.
	if e, given := f.entries["ssl.endpoint.identification.algorithm"]; given && (e.Value == "" || e.Value == "none") {
		settings.InsecureSkipVerify = true
		settings.VerifyConnection = func(state tls.ConnectionState) error {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: settings.RootCAs, Intermediates: poolOf(state.PeerCertificates[1:])})
			return err
		}
	}
	return settings, nil
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range certificates {
		pool.AddCert(c)
	}
	return pool
}

// trusted returns nil, which means the system's authorities, if the file names none.
func (f file) trusted() (*x509.CertPool, error) {
	name, content, err := f.store("ssl.truststore.location", "ssl.truststore.certificates")
	if content == nil {
		return nil, err
	}
	certificates, err := formatOf(content).certificates(content, f.value("ssl.truststore.password"))
	if err == nil && len(certificates) == 0 {
		err = errors.New("holds no certificate")
	}
	if err != nil {
		return nil, f.blame(name, err)
	}
	return poolOf(certificates), nil
}

// identity returns the client's own certificate, if it has one.
func (f file) identity() ([]tls.Certificate, error) {
	name, content, err := f.store("ssl.keystore.location", "ssl.keystore.key", "ssl.keystore.certificate.chain")
	if content == nil {
		return nil, err
	}
	password := f.value("ssl.keystore.password")
	own, err := formatOf(content).keyPair(content, password, cmp.Or(f.value("ssl.key.password"), password))
	if err == nil && (own.PrivateKey == nil || len(own.Certificate) == 0) {
		err = errors.New("a client's identity needs both a private key and a certificate")
	}
	if err != nil {
		return nil, f.blame(name, err)
	}
	return []tls.Certificate{own}, nil
}

// store returns the content of the file at a location, or of settings that hold PEM, and which setting to blame for it.
func (f file) store(location string, inline ...string) (name string, content []byte, err error) {
	for _, setting := range inline {
		if text := f.value(setting); text != "" {
			name, content = cmp.Or(name, setting), append(content, text+"\n"...)
		}
	}
	switch {
	case f.value(location) == "":
		return name, content, nil
	case content != nil:
		return "", nil, f.blame(location, errors.New("cannot be given together with "+name))
	case strings.Contains(f.value(location), "-----"): // The error below would quote a key.
		return "", nil, f.blame(location, errors.New("must name a file; PEM itself goes in "+inline[0]))
	}
	for _, path := range f.locate(location) {
		if content, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return "", nil, f.blame(location, err)
	}
	return location, content, nil
}

// A format is a kind of store.
type format interface {
	certificates(content []byte, password string) ([]*x509.Certificate, error)
	keyPair(content []byte, password, keyPassword string) (tls.Certificate, error)
}

// formatOf goes by content, as Java does: keytool writes PKCS12 even into a file that is declared as JKS.
func formatOf(content []byte) format {
	switch {
	case bytes.HasPrefix(content, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return jksFormat{}
	case pemBlock.Match(content):
		return pemFormat{}
	}
	return pkcs12Format{}
}
