package redisstore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// takeTLS returns nil for a URL without TLS.
func (l location) takeTLS() (_ *tls.Config, err error) {
	ca, cert, key, name := l.take("tls_ca"), l.take("tls_cert"), l.take("tls_key"), l.take("tls_server_name")
	if !strings.HasPrefix(l.url.Scheme, "rediss") {
		if ca+cert+key+name != "" {
			return nil, errors.New("the URL has tls_ options but would not use TLS; start it with rediss")
		}
		return nil, nil
	}
	config := &tls.Config{ServerName: name, InsecureSkipVerify: l.take("skip_verify") == "true"}
	if ca != "" {
		if config.RootCAs, err = loadRoots(ca); err != nil {
			return nil, fmt.Errorf("tls_ca must be a PEM file of certificates: %w", err)
		}
	}
	if cert+key != "" {
		config.Certificates = make([]tls.Certificate, 1)
		if config.Certificates[0], err = tls.LoadX509KeyPair(cert, key); err != nil {
			return nil, fmt.Errorf("tls_cert and tls_key must be PEM files of a certificate and its key: %w", err)
		}
	}
	return config, nil
}

func loadRoots(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds none", path)
	}
	return roots, nil
}
