// Package tlsfiles makes a client's TLS settings from PEM files.
package tlsfiles

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// ErrNoCertificate is wrapped by the error for a CA file that holds no certificate.
var ErrNoCertificate = errors.New("holds none")

// Load returns settings that trust the authorities in the file ca, and that identify the client
// with the files cert and key. Without ca the system's authorities are trusted, and without the
// other two the client sends no certificate. Errors name the user's options as prefix followed
// by "ca", "cert" or "key".
func Load(prefix, ca, cert, key string) (*tls.Config, error) {
	config := new(tls.Config)
	if ca != "" {
		config.RootCAs = x509.NewCertPool()
		pem, err := os.ReadFile(ca)
		if err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s %w", ca, ErrNoCertificate)
		}
		if err != nil {
			return nil, fmt.Errorf("%sca must be a PEM file of certificates: %w", prefix, err)
		}
	}
	if cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("%scert and %[1]skey must be PEM files of a certificate and its key: %w", prefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
