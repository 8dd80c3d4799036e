package kafka

import "github.com/weirstream/weir/internal/connector/kafkawire"

// A SASL is a way to log in, for a source or a sink: [Plain], [ScramSHA256] or
// [ScramSHA512]. The zero value is none. Printing one never shows its password.
type SASL = kafkawire.SASL

// Plain logs in with PLAIN, which sends the password as it is. Use it with TLS.
func Plain(user, password string) SASL { return kafkawire.Plain(user, password) }

// ScramSHA256 logs in with SCRAM-SHA-256.
func ScramSHA256(user, password string) SASL { return kafkawire.ScramSHA256(user, password) }

// ScramSHA512 logs in with SCRAM-SHA-512.
func ScramSHA512(user, password string) SASL { return kafkawire.ScramSHA512(user, password) }
