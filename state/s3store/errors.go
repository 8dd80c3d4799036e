package s3store

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

const (
	credentialAdvice = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the machine a role"
	endpointAdvice   = "give the address of the server's S3 API in AWS_ENDPOINT_URL, or unset it for AWS"
	upgradeAdvice    = "use a release that has conditional writes, have any proxy pass their headers on, or choose another store"
)

var (
	errCondition = errors.New("the server refused a conditional write")
	errDenied    = errors.New("access is denied")
)

func permanent(format string, args ...any) error {
	return retry.Permanent(fmt.Errorf(format, args...))
}

// requireETag tells S3's reply from a success that something else gave, such as a proxy's login page.
func requireETag(etag *string) (string, error) {
	if aws.ToString(etag) == "" {
		return "", permanent("the reply has no ETag, so it is not from S3; %s", endpointAdvice)
	}
	return *etag, nil
}

// A refusal is an error that the server sent. Its status is zero if it was for one key of a delete.
type refusal struct {
	status        int
	code, message string
	region        string // the bucket's, if the server gave it
}

func asRefusal(err error) (r refusal, ok bool) {
	if failure, found := errors.AsType[smithy.APIError](err); found {
		r.code, r.message = failure.ErrorCode(), strings.TrimSuffix(failure.ErrorMessage(), ".")
	}
	if failure, found := errors.AsType[*smithyhttp.ResponseError](err); found {
		r.status, r.region = failure.HTTPStatusCode(), failure.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return r, r.code != "" || r.status >= 300
}

func (r refusal) String() string {
	code := cmp.Or(r.code, http.StatusText(r.status))
	if r.message == "" || r.message == code {
		return code
	}
	return code + ": " + r.message
}

// asCondition marks the replies to a conditional write that say that it did not happen: the
// condition was false, another write was under way, or there was no object for If-Match.
func asCondition(err error) error {
	r, _ := asRefusal(err)
	if r.status == http.StatusPreconditionFailed || r.code == "ConditionalRequestConflict" || r.code == "NoSuchKey" {
		return fmt.Errorf("%w (%v)", errCondition, r)
	}
	return err
}

// explain gives an error of the client its cause and a way out, and marks it if no retry can cure it.
func (b *bucket) explain(action string, err error) error {
	if failure, ok := errors.AsType[*smithy.OperationError](err); ok && isAboutCredentials(failure.Err) {
		return fmt.Errorf("renewing the AWS credentials: %w", withoutOutput(failure.Err))
	}
	if r, ok := asRefusal(err); ok {
		return b.explainRefusal(action, r)
	}
	return explainTransport(err)
}

// isAboutCredentials reports whether an operation failed in a credential provider, whose own
// requests go to other services and so must not be read as S3's replies.
func isAboutCredentials(err error) bool {
	_, service := errors.AsType[*smithy.OperationError](err)
	_, process := errors.AsType[*processcreds.ProviderError](err)
	return service || process
}

// withoutOutput replaces the error of a credential_process, which may quote the keys that it printed.
func withoutOutput(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return errors.New("the profile's credential_process failed, or printed something else")
	}
	return err
}

func (b *bucket) explainRefusal(action string, r refusal) error {
	switch r.code {
	case "NoSuchKey":
		return state.ErrNotFound
	case "InvalidRange":
		return errShort
	case "NoSuchBucket", "InvalidBucketName":
		return permanent("the bucket does not exist; create it, or correct its name or AWS_ENDPOINT_URL")
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "TokenRefreshRequired":
		return b.explainLogin(r.code)
	case "RequestTimeTooSkewed":
		return fmt.Errorf("%v; set this machine's clock", r)
	case "KeyTooLongError":
		return permanent("%v; shorten the prefix or the job's name", r)
	case "NotImplemented":
		return permanent("%v; %s", r, upgradeAdvice)
	}
	return b.explainStatus(action, r)
}

// explainLogin gives only the code, since a server's message may quote the request. Credentials that
// worked before may be in the middle of a renewal, so their refusal is not permanent.
func (b *bucket) explainLogin(code string) error {
	err := fmt.Errorf("the credentials are wrong or have expired (%s); %s", code, credentialAdvice)
	if b.accepted.Load() {
		return err
	}
	return retry.Permanent(err)
}

func (b *bucket) explainStatus(action string, r refusal) error {
	region := b.client.Options().Region
	switch {
	case r.status/100 != 5 && r.region != "" && r.region != region:
		return permanent("the bucket is in %s, not %s; set AWS_REGION=%[1]s", r.region, region)
	case r.code == "PermanentRedirect", r.code == "AuthorizationHeaderMalformed", r.code == "IllegalLocationConstraintException":
		return permanent("%v; set AWS_REGION to the bucket's region, in place of %s", r, region)
	case r.status == http.StatusForbidden, r.code == "AccessDenied":
		return permanent("%w (%v); allow %s, or use other credentials", errDenied, r, action)
	case r.status == http.StatusRequestEntityTooLarge, r.code == "EntityTooLarge":
		return permanent("%v; let the server, and any proxy before it, take objects of 128 MB", r)
	case r.status/100 == 3, r.status == http.StatusUnauthorized, r.status == http.StatusNotFound, r.status == http.StatusMethodNotAllowed:
		return permanent("%v; %s", r, endpointAdvice)
	}
	return errors.New(r.String())
}

func explainTransport(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // This drops the long URL.
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return permanent("%w; name the host as its certificate does, and trust its authority with AWS_CA_BUNDLE", err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return permanent("the server has no TLS; start AWS_ENDPOINT_URL with http://")
	}
	return err
}
