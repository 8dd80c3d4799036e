//go:build real

package redisstore_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/pages"
	"github.com/weirstream/weir/internal/testing/testserver/daemon"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// addUser adds the user that the docs give, with its permissions changed by more.
func addUser(t *testing.T, server *daemon.Redis, more string) {
	grant := strings.TrimSpace(pages.Code(t, "docs/redis.md", "Permissions", "redis"))
	server.Do(strings.Replace(grant, "on >secret", "reset on >"+password, 1) + more)
}

func TestTheServerTakesTheDocumentedSettings(t *testing.T) {
	server := daemon.StartRedis(t)
	for setting := range strings.Lines(pages.Code(t, "docs/redis.md", "Durability", "conf")) {
		server.Do("CONFIG SET " + strings.TrimSpace(setting))
	}
	assert.NoError(t, check(t, open(t, "redis://"+server.Addr)))
}

func TestUser(t *testing.T) {
	server := daemon.StartRedis(t)
	addUser(t, server, "")
	runSuite(t, "redis://weir:"+password+"@"+server.Addr)
}

func TestAMissingPermissionIsPermanentAndChangesNothing(t *testing.T) {
	server := daemon.StartRedis(t)
	store := open(t, "redis://weir:"+password+"@"+server.Addr)
	for _, command := range []string{"evalsha", "get", "set", "hdel", "hexists"} {
		addUser(t, server, " -"+command)
		require.NoError(t, store.Put(t.Context(), "job", "a", []byte("blob")))
		err := store.Swap(t.Context(), "job", state.Swap{New: []byte("head"), Needs: []string{"a"}, Frees: []string{"a"}})
		require.ErrorContains(t, err, "ACL SETUSER", command)
		assert.True(t, retry.IsPermanent(err))
		assert.Equal(t, []string{"weir:{job}:blobs"}, server.Client.Keys(t.Context(), "*").Val())
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	nodes := daemon.StartCluster(t)
	for _, node := range nodes {
		addUser(t, node, " +cluster|slots +command +asking")
	}
	address := "weir:" + password + "@" + nodes[0].Addr
	runSuite(t, "redis+cluster://"+address)

	_, err := open(t, "redis://"+address).Head(t.Context(), "a") // whose slot is 15495
	assert.ErrorContains(t, err, "redis+cluster://")

	for _, node := range nodes {
		node.Do("CONFIG SET maxmemory-policy allkeys-lru")
		assert.ErrorContains(t, check(t, open(t, "redis+cluster://"+address)), node.Addr+" has the maxmemory-policy allkeys-lru")
		node.Do("CONFIG SET maxmemory-policy volatile-lru")
	}
}

func TestSentinel(t *testing.T) {
	master := daemon.StartRedis(t)
	addUser(t, master, " +select")
	sentinel := daemon.StartSentinel(t, master, "user default off",
		"user watcher on >other allchannels +sentinel|get-master-addr-by-name +sentinel|sentinels +subscribe +ping")
	address := "redis+sentinel://weir:" + password + "@" + sentinel.Addr + "/2?master_name=main&sentinel_username=watcher&sentinel_password="
	runSuite(t, address+"other")
	assert.Contains(t, master.Client.Info(t.Context(), "keyspace").Val(), "db2:")

	requireRefused(t, address+password, "WRONGPASS")
	master.Do("CONFIG SET maxmemory-policy allkeys-random")
	requireRefused(t, address+"other", "allkeys-random")
}

func TestTLS(t *testing.T) {
	cert, key := selfSigned(t)
	port := daemon.Port()
	daemon.StartRedis(t, "tls-port "+port, "tls-cert-file "+cert, "tls-key-file "+key, "tls-ca-cert-file "+cert)
	address := "rediss://127.0.0.1:" + port + "?" + url.Values{"tls_cert": {cert}, "tls_key": {key}}.Encode()
	trusting := address + "&tls_ca=" + url.QueryEscape(cert)
	runSuite(t, trusting)

	assert.ErrorContains(t, check(t, open(t, address)), "unknown authority")
	assert.ErrorContains(t, check(t, open(t, trusting+"&tls_server_name=another")), "another")
	assert.NoError(t, check(t, open(t, address+"&skip_verify=true")))
}

// selfSigned returns the files of a certificate that serves both ends.
func selfSigned(t *testing.T) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "test"
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return writePEM(t, "CERTIFICATE", certDER), writePEM(t, "PRIVATE KEY", keyDER)
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func TestAJobDoesNotStartOnTheWrongServer(t *testing.T) {
	for want, c := range map[string]struct{ user, settings string }{
		"correct the user name and password": {":" + password + "@", "requirepass another"},
		"give a password":                    {"", "requirepass " + password},
		"enable the command":                 {":" + password + "@", "rename-command HELLO ''\nrename-command AUTH ''"},
		"allkeys-lru":                        {"", "maxmemory-policy allkeys-lru"},
	} {
		requireRefused(t, "redis://"+c.user+daemon.StartRedis(t, c.settings).Addr, want)
	}
}

// requireRefused checks that a job ends by itself, and keeps the password quiet.
func requireRefused(t *testing.T, url, want string) {
	t.Helper()
	c := startCounter(t, url)
	err := c.wait()
	require.ErrorContains(t, err, want)
	require.NotErrorIs(t, err, stream.ErrStopTimeout)
	assert.NotContains(t, err.Error()+c.logs(), password)
}
