package hbasestore

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/weirstream/weir/internal/retry"
)

var (
	errNotGateway = permanent("no HBase REST gateway answers there; give the host and port of `hbase rest start` (8080 by default), not of ZooKeeper or a web UI, and use hbases:// if it has TLS")
	errNoTable    = permanent("the table is gone, and its checkpoints with it; restore it, or restart the process to begin afresh")
	errNoFamily   = permanent("the table lacks the column families %q and %q; add them, or name another table in the URL", dataFamily, metaFamily)
	// errNotModified is how the gateway says that a condition did not hold.
	errNotModified = errors.New("304 Not Modified")
	// errInternal is a failure for which the gateway gives no cause.
	errInternal = errors.New("500 Internal Server Error")
)

func permanent(format string, args ...any) error {
	return retry.Permanent(fmt.Errorf(format, args...))
}

func explainTransport(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // This drops the long URL.
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return permanent("%w; name the host as its certificate does, and trust its authority with SSL_CERT_FILE or hbasestore.OpenWith", err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return permanent("the server has no TLS; use hbase:// in place of hbases://")
	}
	return err
}

// exception finds the first line of the Java stack trace in a gateway's refusal.
var exception = regexp.MustCompile(`(?m)^[\w.]+Exception\b[^\r\n]{0,300}`)

// explainStatus turns a failed response into an error, which is never state.ErrNotFound. The store
// makes no request that a gateway with a sound table answers with 404.
func explainStatus(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // If this fails, the status alone is enough.
	cause := string(exception.Find(body))
	status := strings.TrimSpace(response.Status + " " + cause)
	switch code := response.StatusCode; {
	case code == http.StatusNotModified:
		return errNotModified
	case code == http.StatusInternalServerError && cause == "":
		return errInternal
	case code/100 == 3:
		return permanent("%s: redirects are not followed; give the address of the gateway itself, with hbases:// if it has TLS", status)
	case code == http.StatusUnauthorized, code == http.StatusProxyAuthRequired:
		return permanent("%s; put the right user and password in the URL, or for Kerberos give hbasestore.OpenWith a client that speaks SPNEGO", status)
	case code == http.StatusForbidden:
		return permanent("%s; use a gateway that is not read-only, as a user who may read and write the table, and create it if it is missing", status)
	case code == http.StatusRequestEntityTooLarge:
		return permanent("%s; let the proxy before the gateway pass requests of 2 MB", status)
	case code == http.StatusRequestURITooLong:
		return permanent("%s; give the job a shorter name", status)
	case code == http.StatusNotFound && strings.Contains(cause, "TableNotFoundException"):
		return errNoTable
	case strings.Contains(cause, "NoSuchColumnFamilyException"):
		return errNoFamily
	case strings.Contains(cause, "NamespaceNotFoundException"):
		return permanent("the table's namespace does not exist; make it with create_namespace in the HBase shell")
	case strings.Contains(cause, "IllegalArgumentException"):
		return permanent("%s; keep the job's name short, and hbase.client.keyvalue.maxsize at 2 MB or more", status)
	case cause != "", code >= 500, code == http.StatusRequestTimeout, code == http.StatusTooManyRequests:
		return errors.New(status)
	}
	return fmt.Errorf("%s: %w", status, errNotGateway)
}
