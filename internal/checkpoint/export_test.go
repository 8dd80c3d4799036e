package checkpoint

// These are for the tests in package checkpoint_test, which can import admin.

const TestJob = job

type Stored = stored

var (
	TestClaims     = claims
	Samples        = samples
	StoreOf        = storeOf
	ContentsOf     = contentsOf
	Spoilt         = spoilt
	OneFrame       = frame
	BodyOf         = bodyOf
	VersionOf      = versionOf
	Enveloped      = enveloped
	DecodeManifest = decodeManifest
)

func EncodeUnvalidated(m Manifest) ([]byte, error) { return encodeEnvelope(manifestCodec, m) }
