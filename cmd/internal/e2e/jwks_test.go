package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// mockProvider serves a JWKS document on loopback.
type mockProvider struct {
	url        string
	document   atomic.Value // string
	fetchCount atomic.Int32
}

func startMockProvider(t *testing.T, document string) *mockProvider {
	provider := &mockProvider{}
	provider.document.Store(document)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		provider.fetchCount.Add(1)
		fmt.Fprint(w, provider.document.Load())
	}))
	t.Cleanup(server.Close)
	provider.url = server.URL
	return provider
}

// generateJWK returns a public JWK with extraMembers, and a player token that its private key signed.
func generateJWK(t *testing.T, keyID, extraMembers string) (jwk, token string) {
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	encodedKey := base64.RawURLEncoding.EncodeToString(publicKey)
	jwk = fmt.Sprintf(`{"kty": "OKP", "crv": "Ed25519", "kid": %q, "x": %q%s}`, keyID, encodedKey, extraMembers)
	return jwk, signIdentityToken(t, jwt.SigningMethodEdDSA, keyID, privateKey, nil)
}

func formatJWKS(keys ...string) string {
	return `{"keys": [` + strings.Join(keys, ",") + `]}`
}

func sendPlayerRequest(env *testenv.Env, token string) error {
	_, err := env.NewClient(token).Standing(env.T.Context(), "a")
	return err
}

func TestJWKS_InvalidKeyDoesNotInvalidateTheSet(t *testing.T) {
	t.Parallel()
	plainKey, plainToken := generateJWK(t, "plain", "")
	hexThumbprintKey, hexThumbprintToken := generateJWK(
		t,
		"hex",
		`, "x5t": "4E5A3B", "x5c": ["not a certificate"], "key_ops": "verify"`,
	)
	encryptionKey, encryptionToken := generateJWK(t, "plain", `, "use": "enc"`)
	document := formatJWKS(
		`{"kty": "RSA", "kid": "truncated", "n": "!"}`,
		`{"kty": "AKP", "kid": 7}`,
		`{"kty": "oct", "k": "c2VjcmV0"}`,
		`null`,
		`"text"`,
		plainKey,
		hexThumbprintKey,
		encryptionKey,
	)
	provider := startMockProvider(t, document)
	env := testenv.New(t, formatIdentityConfig("jwks_url: '"+provider.url+"'"))

	require.NoError(t, sendPlayerRequest(env, plainToken))
	require.NoError(t, sendPlayerRequest(env, hexThumbprintToken))
	env.RequireErrorCode(sendPlayerRequest(env, encryptionToken), api.CodeUnauthorized)
}

func TestJWKS_ConcurrentTokensShareOneRefreshAtRotation(t *testing.T) {
	t.Parallel()
	keyIDsByCase := map[string][2]string{
		"new kid":    {"old", "new"},
		"reused kid": {"same", "same"},
		"no kid":     {"", ""},
	}
	for name, keyIDs := range keyIDsByCase {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			oldKey, oldToken := generateJWK(t, keyIDs[0], "")
			newKey, newToken := generateJWK(t, keyIDs[1], "")
			provider := startMockProvider(t, formatJWKS(oldKey))
			env := testenv.New(t, formatIdentityConfig("jwks_url: '"+provider.url+"'"))
			require.NoError(t, sendPlayerRequest(env, oldToken))

			provider.document.Store(formatJWKS(newKey))
			var requests sync.WaitGroup
			for range 20 {
				requests.Go(func() { assert.NoError(t, sendPlayerRequest(env, newToken)) })
			}
			requests.Wait()
			require.EqualValues(t, 2, provider.fetchCount.Load())
		})
	}
}

func TestJWKS_DocumentWithoutKeysIsLogged(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes)
	_, token := generateJWK(t, "any", "")
	for document, expectedCause := range map[string]string{
		`{"keys": []}`:                  "no usable signing key",
		`{"keys": [{"kty": "RSA"}]}`:    "no usable signing key",
		`{"jwks_uri": "/another/path"}`: "has no keys array",
		`<html>`:                        "is not a JWKS",
	} {
		provider := startMockProvider(t, document)
		env.ApplyConfig(formatIdentityConfig("jwks_url: '" + provider.url + "'"))
		env.RequireErrorCode(sendPlayerRequest(env, token), api.CodeUnavailable)
		require.Regexp(t, provider.url+" .*"+expectedCause, strings.Join(env.ListLoggedErrors(), ""))
	}
}
