package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/connector/tlsfiles"
)

// kafkaFlags say how to reach a cluster.
type kafkaFlags struct {
	brokers         []string
	tls             bool
	ca, cert, key   string
	mechanism, user string
}

// withKafka adds the Kafka flags to a command that calls [app.survey].
func (a *app) withKafka(cmd *cobra.Command) *cobra.Command {
	k := &a.kafka
	flags := cmd.Flags()
	flags.StringSliceVar(&k.brokers, "bootstrap-server", nil, "a Kafka broker's `HOST:PORT`, or several with commas")
	flags.BoolVar(&k.tls, "tls", false, "use TLS to Kafka, as the other --tls flags also do")
	flags.StringVar(&k.ca, "tls-ca", "", "a PEM `FILE` of the authorities to trust, in place of the system's")
	flags.StringVar(&k.cert, "tls-cert", "", "a PEM `FILE` of the client's certificate")
	flags.StringVar(&k.key, "tls-key", "", "a PEM `FILE` of that certificate's key")
	flags.StringVar(&k.mechanism, "sasl", "", "the login's `MECHANISM`: "+mechanismNames)
	flags.StringVar(&k.user, "sasl-user", "", "the login's `NAME`; its password is $WEIR_SASL_PASSWORD")
	flags.SortFlags = false
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsRequiredTogether("sasl", "sasl-user")
	return cmd
}

func (k kafkaFlags) given() bool { return len(k.brokers) > 0 }

func (k kafkaFlags) client(password string) (*kafkawire.Client, error) {
	secure, tlsErr := k.tlsConfig()
	sasl, saslErr := k.sasl(password)
	cluster := kafkawire.Cluster{TLS: secure, SASL: sasl, Timeout: kafkawire.DefaultTimeout}
	for _, broker := range k.brokers {
		cluster.Brokers = append(cluster.Brokers, strings.TrimSpace(broker))
	}
	if err := errors.Join(tlsErr, saslErr, cluster.Check().Err()); err != nil {
		return nil, inFlagTerms(err)
	}
	return kafkawire.NewClient(cluster), nil
}

func (k kafkaFlags) tlsConfig() (*tls.Config, error) {
	if !k.tls && k.ca == "" && k.cert == "" {
		return nil, nil
	}
	config, err := tlsfiles.Load("--tls-", k.ca, k.cert, k.key)
	if errors.Is(err, tlsfiles.ErrNoCertificate) {
		return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate; export a Java trust store with `keytool -exportcert -rfc`", k.ca)
	}
	return config, err
}

const mechanismNames = "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"

var mechanisms = map[string]func(user, password string) kafkawire.SASL{
	"PLAIN": kafkawire.Plain, "SCRAM-SHA-256": kafkawire.ScramSHA256, "SCRAM-SHA-512": kafkawire.ScramSHA512,
}

func (k kafkaFlags) sasl(password string) (none kafkawire.SASL, _ error) {
	switch mechanism := mechanisms[strings.ToUpper(k.mechanism)]; {
	case k.mechanism == "":
		return none, nil
	case mechanism == nil:
		return none, fmt.Errorf("--sasl is %q; give %s", k.mechanism, mechanismNames)
	case password == "":
		return none, errors.New("--sasl needs the password in WEIR_SASL_PASSWORD")
	default:
		return mechanism(k.user, password), nil
	}
}

var flagTerms = strings.NewReplacer(
	"RootCAs and ServerName in Config.TLS", "--tls-ca and the broker's name",
	"Certificates in Config.TLS", "--tls-cert and --tls-key",
	"the user name and password in Config.SASL", "--sasl-user and WEIR_SASL_PASSWORD",
	"Config.Brokers", "--bootstrap-server", "Config.TLS", "--tls", "Config.SASL", "--sasl",
)

// inFlagTerms rewords an error that names fields of a job's Config, so that it names our flags.
func inFlagTerms(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("Kafka: " + flagTerms.Replace(err.Error()))
}
