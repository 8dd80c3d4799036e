package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weirstream/weir/internal/testing/testserver"
)

// TestMain is the tool itself when it is run through a link named weir.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "weir" {
		main()
	}
	m.Run()
}

func TestMisuse(t *testing.T) {
	s := newSite(t)
	s.refuses("the store has no jobs", "status")
	s.keep(map[string]int{"a": 1})
	known := `the store has "` + s.env["WEIR_JOB"] + `"`
	s.refuses(`there is no job "other"; `+known, "status --job other")
	s.refuses(`there is no job "other"`, "ledger reset out --job other --execute")
	s.refuses(`"lst" is not expected here; see `+"`weir savepoint --help`", "savepoint lst")
	s.refuses("KEY is missing", "state get s")
	s.refuses("unknown flag: --execute", "status --execute")
	s.refuses("not both", "offsets --csv --json")
	delete(s.env, "WEIR_JOB")
	s.refuses("name a job with --job or WEIR_JOB; "+known, "status")
	delete(s.env, "WEIR_CHECKPOINT")
	s.refuses("--checkpoint or WEIR_CHECKPOINT", "jobs")
}

func TestJobsListsADamagedJobToo(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"whole", "broken"} {
		s.env["WEIR_JOB"] = name
		s.keep(map[string]int{"a": 1})
	}
	heads, err := filepath.Glob(filepath.Join(s.env["WEIR_CHECKPOINT"], "broken", "head", "*"))
	require.NoError(t, err)
	for _, head := range heads {
		require.NoError(t, os.WriteFile(head, []byte("?"), 0o600))
	}
	r := s.try(t.Context(), "jobs")
	assert.Equal(t, 1, r.status)
	assert.Regexp(t, `\nbroken +unreadable .*\nwhole +stopped `, r.stdout)
	assert.Contains(t, r.stderr, `opening job "broken": the checkpoint is damaged`)
}

func TestPasswordsAreNeverShown(t *testing.T) {
	s, server := newSite(t), miniredis.RunT(t)
	server.RequireAuth("secret")
	address := "redis://:secret@" + server.Addr()
	s.env["WEIR_CHECKPOINT"] = address
	s.keep(map[string]int{"a": 1})
	for _, line := range []string{
		"--help", address, "status " + address, "status --job " + address, "rewind --to " + address, "copy --to " + address,
		"status --checkpoint redis://:secret2@" + server.Addr(), "state drop s --execute --checkpoint " + address,
		"offsets --bootstrap-server user:secret@" + server.Addr(),
	} {
		r := s.try(t.Context(), line)
		assert.NotEmpty(t, r.stdout+r.stderr)
		assert.NotContains(t, r.stdout+r.stderr, "secret")
	}
}

func TestAnInterruptedChangeIsNotMade(t *testing.T) {
	s := newSite(t)
	s.keep(map[string]int{"a": 1})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, 130, s.try(ctx, "state drop s --execute").status)
	s.weir("state get s a")
}

func TestKafkaWithMutualTLSAndALogin(t *testing.T) {
	s, web := newSite(t), httptest.NewTLSServer(nil) // for its certificate
	web.Close()
	identity := web.TLS.Certificates[0]
	der, err := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
	require.NoError(t, err)
	key := s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	cert := s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: identity.Certificate[0]})))
	cluster := testserver.FakeKafka(t, kfake.SeedTopics(1, "orders"), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "ops", "secret"),
		kfake.TLS(&tls.Config{Certificates: web.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert}))
	s.env["WEIR_SASL_PASSWORD"] = "secret"
	seed := "offsets reset --source in --topic orders --to-latest --sasl scram-sha-512 --sasl-user ops --bootstrap-server " + cluster.ListenAddrs()[0]

	assert.Contains(t, s.weir(seed, "--tls-ca", cert, "--tls-cert", cert, "--tls-key", key).rows(), "in orders/0 - 0")
	s.refuses("check --tls-ca and the broker's name", seed, "--tls")
	s.refuses("holds no PEM certificate", seed, "--tls-ca", key)
	s.refuses("give PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", seed, "--sasl", "GSSAPI")
}

func TestParseTimeTakesKafkasZones(t *testing.T) {
	want := time.Date(2020, 11, 10, 8, 51, 38, 198e6, time.UTC)
	for _, text := range []string{"08:51:38.198", "08:51:38.198Z", "16:51:38.198+08", "16:51:38.198+0800", "16:51:38.198+08:00"} {
		got, ok := parseTime("2020-11-10T"+text, time.UTC)
		assert.True(t, ok && got.Equal(want), text)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"P2D": 48 * time.Hour, "P0DT1H2M": 62 * time.Minute, "pt0.5s": time.Second / 2, "1h30m": 90 * time.Minute} {
		got, ok := parseDuration(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "P", "PT", "P1M", "-5m", "20", "P999999D"} {
		_, ok := parseDuration(text)
		assert.False(t, ok, text)
	}
}
