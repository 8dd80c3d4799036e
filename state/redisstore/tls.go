package redisstore

import (
	"crypto/tls"
	"errors"
	"strings"

	"github.com/weirstream/weir/internal/connector/tlsfiles"
)

// takeTLS takes the TLS options out of the URL. It returns nil for a URL without TLS.
func (l location) takeTLS() (*tls.Config, error) {
	ca, cert, key, name := l.take("tls_ca"), l.take("tls_cert"), l.take("tls_key"), l.take("tls_server_name")
	if !strings.HasPrefix(l.url.Scheme, "rediss") {
		if ca+cert+key+name != "" {
			return nil, errors.New("the URL has tls_ options but would not use TLS; start it with rediss")
		}
		return nil, nil
	}
	config, err := tlsfiles.Load("tls_", ca, cert, key)
	if err != nil {
		return nil, err
	}
	config.ServerName = name
	config.InsecureSkipVerify = l.take("skip_verify") == "true"
	return config, nil
}
