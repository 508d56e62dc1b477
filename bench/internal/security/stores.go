package security

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"regexp"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

type pemFormat struct{}

// encoding/pem needs the line ends, which a properties file's continuation lines lose.
var pemBlock = regexp.MustCompile(`-----BEGIN ([A-Z ]+)-----([^-]+)-----END`)

func (pemFormat) certificates(content []byte, _ string) ([]*x509.Certificate, error) {
	var all []byte
	err := eachPEMBlock(content, func(kind string, der []byte) error {
		if kind == "CERTIFICATE" {
			all = append(all, der...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificates(all)
}

func (pemFormat) keyPair(content []byte, _, keyPassword string) (own tls.Certificate, err error) {
	err = eachPEMBlock(content, func(kind string, der []byte) (err error) {
		switch kind {
		case "CERTIFICATE":
			own.Certificate = append(own.Certificate, der)
		case "PRIVATE KEY":
			own.PrivateKey, err = x509.ParsePKCS8PrivateKey(der)
		case "ENCRYPTED PRIVATE KEY":
			if own.PrivateKey, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(keyPassword)); err != nil {
				err = fmt.Errorf("the key does not open with ssl.key.password: %w", err)
			}
		case "RSA PRIVATE KEY":
			own.PrivateKey, err = x509.ParsePKCS1PrivateKey(der)
		case "EC PRIVATE KEY":
			own.PrivateKey, err = x509.ParseECPrivateKey(der)
		}
		return err
	})
	return own, err
}

func eachPEMBlock(content []byte, visit func(kind string, der []byte) error) error {
	for _, block := range pemBlock.FindAllSubmatch(content, -1) {
		der, err := base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(block[2]), nil))
		if err == nil {
			err = visit(string(block[1]), der)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type jksFormat struct{}

func openJKS(content []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(content), []byte(password)); err != nil {
		return store, fmt.Errorf("the JKS store is damaged, or its password is wrong or missing: %w", err)
	}
	return store, nil
}

func (jksFormat) certificates(content []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJKS(content, password)
	if err != nil {
		return nil, err
	}
	var all []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			all = append(all, entry.Certificate.Content...)
		}
	}
	return x509.ParseCertificates(all)
}

func (jksFormat) keyPair(content []byte, password, keyPassword string) (own tls.Certificate, err error) {
	store, err := openJKS(content, password)
	if err != nil {
		return own, err
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return own, fmt.Errorf("the key does not open with ssl.key.password: %w", err)
		}
		for _, c := range entry.CertificateChain {
			own.Certificate = append(own.Certificate, c.Content)
		}
		own.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return own, err
	}
	return own, nil
}

type pkcs12Format struct{}

const notPKCS12 = "not PEM or JKS, and as PKCS12: %w"

func (pkcs12Format) certificates(content []byte, password string) ([]*x509.Certificate, error) {
	certificates, err := pkcs12.DecodeTrustStore(content, password)
	if err != nil {
		return nil, fmt.Errorf(notPKCS12, err)
	}
	return certificates, nil
}

func (pkcs12Format) keyPair(content []byte, password, _ string) (tls.Certificate, error) {
	key, leaf, authorities, err := pkcs12.DecodeChain(content, password)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf(notPKCS12, err)
	}
	own := tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, c := range authorities {
		own.Certificate = append(own.Certificate, c.Raw)
	}
	return own, nil
}
