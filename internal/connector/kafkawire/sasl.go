package kafkawire

import (
	"context"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/xdg-go/scram"
)

// A SASL is a way to log in. The zero value is none.
type SASL struct {
	// The mechanism is in a closure so that printing a Config cannot show the password.
	mechanism func() sasl.Mechanism
	complete  bool
}

// open returns nil if there is no login.
func (s SASL) open() sasl.Mechanism {
	if s.mechanism == nil {
		return nil
	}
	return s.mechanism()
}

func newSASL(user, password string, mechanism sasl.Mechanism) SASL {
	return SASL{func() sasl.Mechanism { return mechanism }, user != "" && password != ""}
}

// Plain logs in with PLAIN.
func Plain(user, password string) SASL {
	return newSASL(user, password, plain.Mechanism{Username: user, Password: password})
}

// ScramSHA256 logs in with SCRAM-SHA-256.
func ScramSHA256(user, password string) SASL {
	return newScram("SCRAM-SHA-256", scram.SHA256, user, password)
}

// ScramSHA512 logs in with SCRAM-SHA-512.
func ScramSHA512(user, password string) SASL {
	return newScram("SCRAM-SHA-512", scram.SHA512, user, password)
}

// newScram uses the password as it is, as the broker does. kafka-go's own mechanism normalises it
// first, and quotes it in the error when that fails.
func newScram(name string, hash scram.HashGeneratorFcn, user, password string) SASL {
	client, _ := hash.NewClientUnprepped(user, password, "") // Only normalising can fail.
	return newSASL(user, password, scramMechanism{name, client})
}

type scramMechanism struct {
	name   string
	client *scram.Client
}

func (m scramMechanism) Name() string { return m.name }

func (m scramMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	login := scramLogin{m.client.NewConversation()}
	_, first, err := login.Next(ctx, nil)
	return login, first, err
}

type scramLogin struct{ *scram.ClientConversation }

func (l scramLogin) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	text, err := l.Step(string(challenge))
	return l.Done(), []byte(text), err
}
