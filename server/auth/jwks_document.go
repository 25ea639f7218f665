package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
)

const (
	jwksFetchTimeout = 3 * time.Second
	maxJWKSBytes     = 1 << 20
)

// signingKey is a public key of the identity provider.
type signingKey struct {
	id        string
	algorithm string // empty if the JWK does not restrict it
	publicKey jwt.VerificationKey
}

// jwksDocument is the result of parsing a JWKS.
type jwksDocument struct {
	keys []signingKey
	// keyErrors has one error for each signing key that was skipped.
	keyErrors []error
}

// fetchJWKS downloads and parses the JWKS at url. An invalid key is skipped, as RFC 7517 section 5 recommends.
func fetchJWKS(ctx context.Context, url string) (jwksDocument, error) {
	ctx, cancel := context.WithTimeout(ctx, jwksFetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return jwksDocument{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return jwksDocument{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return jwksDocument{}, fmt.Errorf("the response has status %d, expected 200", response.StatusCode)
	}
	return parseJWKS(io.LimitReader(response.Body, maxJWKSBytes))
}

func parseJWKS(body io.Reader) (jwksDocument, error) {
	var keySet struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := json.NewDecoder(body).Decode(&keySet); err != nil {
		return jwksDocument{}, fmt.Errorf("the response is not a JWKS of at most %d bytes: %w", maxJWKSBytes, err)
	}
	if keySet.Keys == nil {
		return jwksDocument{}, errors.New(
			"the response has no keys array; for an OpenID configuration, set jwks_url to its jwks_uri",
		)
	}
	var document jwksDocument
	for index, encodedKey := range keySet.Keys {
		key, err := parseSigningKey(encodedKey)
		switch {
		case err == nil:
			document.keys = append(document.keys, key)
		case !errors.Is(err, errEncryptionKey):
			document.keyErrors = append(document.keyErrors, fmt.Errorf("keys[%d]: %w", index, err))
		}
	}
	return document, nil
}

var errEncryptionKey = errors.New("the key is for encryption")

// jwkMembers are the members of a JWK that verification needs. The certificate members (x5c, x5t) are omitted:
// providers publish them in invalid encodings, and the key is trusted because of its URL.
type jwkMembers struct {
	KeyID     string     `json:"kid"`
	Algorithm string     `json:"alg"`
	Use       string     `json:"use"`
	KeyType   jwkset.KTY `json:"kty"`
	Curve     jwkset.CRV `json:"crv"`
	X         string     `json:"x"`
	Y         string     `json:"y"`
	Modulus   string     `json:"n"`
	Exponent  string     `json:"e"`
}

func parseSigningKey(encodedKey []byte) (signingKey, error) {
	var members jwkMembers
	if err := json.Unmarshal(encodedKey, &members); err != nil {
		return signingKey{}, err
	}
	if members.Use == string(jwkset.UseEnc) {
		return signingKey{}, errEncryptionKey
	}
	material := jwkset.JWKMarshal{
		KTY: members.KeyType,
		CRV: members.Curve,
		X:   members.X,
		Y:   members.Y,
		N:   members.Modulus,
		E:   members.Exponent,
	}
	jwk, err := jwkset.NewJWKFromMarshal(material, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
	if err != nil {
		return signingKey{}, fmt.Errorf("kid %.100q: %w", members.KeyID, err)
	}
	switch publicKey := jwk.Key().(type) {
	case *rsa.PublicKey, *ecdsa.PublicKey, ed25519.PublicKey:
		return signingKey{id: members.KeyID, algorithm: members.Algorithm, publicKey: publicKey}, nil
	default:
		return signingKey{}, fmt.Errorf(
			"kid %.100q: a key of type %T cannot verify signatures",
			members.KeyID,
			publicKey,
		)
	}
}
