package kafka_test

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/kafkasink"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

const (
	user = "weir"
	// SCRAM's standard would normalise the ½, but Kafka does not.
	scramPassword, plainPassword = "secret-½", "secret-plain"
	secureTopic                  = "secure"
)

// selfSigned returns settings that serve both ends of mutual TLS.
func selfSigned(t testing.TB) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "weir"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{RootCAs: roots, ClientCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
}

// listeners are the ways into clusters that have secureTopic.
type listeners struct {
	identity                    *tls.Config
	open, mutual, sasl, saslTLS []string
}

func TestSecurity(t *testing.T) {
	t.Parallel()
	start := func(opts ...kfake.Opt) []string {
		return testserver.FakeKafka(t, append(opts, kfake.SeedTopics(1, secureTopic))...).ListenAddrs()
	}
	logins := []kfake.Opt{
		kfake.EnableSASL(), kfake.Superuser("PLAIN", user, plainPassword),
		kfake.Superuser("SCRAM-SHA-256", user, scramPassword), kfake.Superuser("SCRAM-SHA-512", user, scramPassword),
	}
	identity := selfSigned(t)
	strict := identity.Clone()
	strict.ClientAuth = tls.RequireAndVerifyClientCert
	l := listeners{identity, start(), start(kfake.TLS(strict)), start(logins...), start(append(logins, kfake.TLS(identity))...)}
	l.admit(t)
	l.refuse(t, "takes this login") // kfake only hangs up.
}

// admit writes with the sink and reads with the source, in each right way.
func (l listeners) admit(t *testing.T) {
	anonymous := &tls.Config{RootCAs: l.identity.RootCAs}
	for name, c := range map[string]kafka.Config{
		"mutual TLS":             {Brokers: l.mutual, TLS: l.identity},
		"PLAIN over TLS":         {Brokers: l.saslTLS, TLS: anonymous, SASL: kafka.Plain(user, plainPassword)},
		"SCRAM-SHA-256":          {Brokers: l.sasl, SASL: kafka.ScramSHA256(user, scramPassword)},
		"SCRAM-SHA-512 over TLS": {Brokers: l.saslTLS, TLS: anonymous, SASL: kafka.ScramSHA512(user, scramPassword)},
	} {
		t.Run(name, func(t *testing.T) {
			c.Topics, c.Timeout = []string{secureTopic}, patience/2
			f, sink := fixtureFor(t, c), sinkLike(t, c, secureTopic)
			swap := stream.LedgerSwap{Key: testserver.Name(), New: []byte("ledger")}
			_, err := sink.Ledger(t.Context(), swap.Key)
			require.NoError(t, err)
			require.NoError(t, sink.Write(t.Context(), stream.Batch[string]{Ledger: swap, Records: []string{name}}))
			job := f.follow()
			for value := range job.values {
				if value == name {
					return
				}
			}
			t.Errorf("the job ended with %v", job.wait())
		})
	}
}

func sinkLike(t testing.TB, c kafka.Config, topic string) *kafkasink.Sink[string] {
	sink := kafkasink.New(kafkasink.Config{Brokers: c.Brokers, TLS: c.TLS, SASL: c.SASL, Timeout: c.Timeout, Topic: topic}, kafkasink.Value)
	t.Cleanup(func() { sink.Close() })
	return sink
}

// refuse checks that the source and the sink name the cause of each wrong way.
// The sink can give up only where the broker does more than hang up.
func (l listeners) refuse(t *testing.T, wrongPassword string) {
	anonymous := &tls.Config{RootCAs: l.identity.RootCAs}
	for name, c := range map[string]struct {
		kafka.Config
		cause string
	}{
		"a wrong PLAIN password": {kafka.Config{Brokers: l.sasl, SASL: kafka.Plain(user, "secret-wrong")}, wrongPassword},
		"a wrong SCRAM password": {kafka.Config{Brokers: l.sasl, SASL: kafka.ScramSHA512(user, "secret-\x07")}, wrongPassword},
		"an unknown authority":   {kafka.Config{Brokers: l.mutual, TLS: selfSigned(t)}, "check RootCAs"},
		"no client certificate":  {kafka.Config{Brokers: l.mutual, TLS: anonymous}, "check Certificates|listens there with TLS"},
		"no login":               {kafka.Config{Brokers: l.sasl}, "listens there without TLS or SASL"},
		"no TLS":                 {kafka.Config{Brokers: l.mutual}, "listens there without TLS or SASL"},
		"needless TLS":           {kafka.Config{Brokers: l.open[:1], TLS: anonymous, Timeout: time.Second}, "listens there with TLS"},
		"a needless login":       {kafka.Config{Brokers: l.open, SASL: kafka.Plain(user, plainPassword)}, "it refused the login|listens there with SASL"},
	} {
		t.Run(name, func(t *testing.T) {
			c.Topics, c.Timeout = []string{secureTopic}, cmp.Or(c.Timeout, patience/2)
			f := fixtureFor(t, c.Config)
			_, sinkErr := sinkLike(t, c.Config, secureTopic).Ledger(t.Context(), "job/sink")
			for _, err := range []error{f.failure(), sinkErr} {
				require.Error(t, err)
				assert.Regexp(t, c.cause, err.Error())
				assert.NotContains(t, err.Error()+f.log.String(), "secret")
			}
			assert.Equal(t, !strings.Contains(sinkErr.Error(), "no broker answers"), retry.IsPermanent(sinkErr))
		})
	}
}
