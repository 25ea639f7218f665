package auth

import (
	"context"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

const (
	// mintedKeyID is the kid header that distinguishes Muster's own tokens from an identity provider's.
	mintedKeyID = "muster-player"
	// maxClockSkew is how far an identity provider's clock may run ahead of the database's.
	maxClockSkew = 30 * time.Second
)

// playerClaims are the claims of a player token. The subject is the player's id.
type playerClaims struct {
	jwt.RegisteredClaims
	// MintedBy is the id of the API key that requested the token, or 0 for a guest.
	MintedBy int32 `json:"muster_key,omitempty"`
}

// PlayerToken mints a token, which is valid until expiresAt or until the key keyID is revoked. A keyID of 0
// makes a guest token, which is valid only while the configuration allows guests.
func (s *Signer) PlayerToken(playerID string, keyID int32, expiresAt time.Time) string {
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, playerClaims{
		RegisteredClaims: jwt.RegisteredClaims{Subject: playerID, ExpiresAt: jwt.NewNumericDate(expiresAt)},
		MintedBy:         keyID,
	})
	token.Header["kid"] = mintedKeyID
	signed, _ := token.SignedString(s.playerKey) // fails only for a key that is not bytes
	return signed
}

// signatureParser checks only the signature: which claims are required depends on who signed.
var signatureParser = jwt.NewParser(
	jwt.WithoutClaimsValidation(),
	jwt.WithStrictDecoding(),
	jwt.WithValidMethods([]string{
		"HS256",
		"HS384",
		"HS512",
		"RS256",
		"RS384",
		"RS512",
		"PS256",
		"PS384",
		"PS512",
		"ES256",
		"ES384",
		"ES512",
		"EdDSA",
	}),
)

// verifySignature decodes tokenText into claims, and reports whether Muster minted it. A token cannot choose between the
// provider's secret and its public keys, which would let anybody sign with a public key.
func (a *Authenticator) verifySignature(
	ctx context.Context,
	identity config.Identity,
	tokenText string,
	claims *playerClaims,
) (isMinted bool, err error) {
	token, err := signatureParser.ParseWithClaims(tokenText, claims, func(token *jwt.Token) (any, error) {
		isMinted = token.Header["kid"] == mintedKeyID
		_, isSymmetric := token.Method.(*jwt.SigningMethodHMAC)
		switch {
		case isMinted:
			return a.Signer.playerKey, nil
		case isSymmetric && identity.SecretEnv != "":
			return a.provider.getSecret(ctx, identity.SecretEnv)
		case !isSymmetric && identity.JWKSURL != "":
			return nil, errPublicKeyRequired
		}
		return nil, errors.ErrUnsupported
	})
	if errors.Is(err, errPublicKeyRequired) {
		keyID, _ := token.Header["kid"].(string)
		jwks := a.provider.getJWKSCache(ctx, identity.JWKSURL)
		return false, jwks.verifyToken(ctx, keyID, token.Method.Alg(), func(keys jwt.VerificationKeySet) bool {
			_, err := signatureParser.ParseWithClaims(tokenText, claims, func(*jwt.Token) (any, error) {
				return keys, nil
			})
			return err == nil
		})
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return false, problem
	}
	if err != nil {
		return false, newInvalidTokenError()
	}
	return isMinted, nil
}

// errPublicKeyRequired ends the parsing of a token that only the provider's JWKS can verify.
var errPublicKeyRequired = errors.New("the token needs a public key")

func (a *Authenticator) authenticatePlayer(ctx context.Context, tokenText string) (Caller, error) {
	settings := a.PlayerSettings()
	var claims playerClaims
	isMinted, err := a.verifySignature(ctx, settings.Identity, tokenText, &claims)
	if err != nil {
		return Caller{}, err
	}
	if claims.ExpiresAt == nil || !a.db.Now().Before(claims.ExpiresAt.Time) {
		return Caller{}, api.Refuse(api.CodeUnauthorized, "the token has expired, or states no expiry")
	}
	caller := Caller{Role: Player, PlayerID: claims.Subject, ExpiresAt: claims.ExpiresAt.Time}
	switch {
	case !isMinted:
		err = a.validateProviderClaims(settings.Identity, &claims)
	case claims.MintedBy != 0:
		caller.KeyID = claims.MintedBy
		err = a.Keys.requireKey(ctx, func(set *keySet) bool { return set.isActiveID[claims.MintedBy] })
	case settings.Guests:
		caller.Guest = true
	default:
		err = newInvalidTokenError()
	}
	if err != nil {
		return Caller{}, err
	}
	return caller, nil
}

// validateProviderClaims checks the claims of an identity provider's token. Its error may name the cause, since the
// signature has been verified.
func (a *Authenticator) validateProviderClaims(identity config.Identity, claims *playerClaims) error {
	err := jwt.NewValidator(
		jwt.WithIssuer(
			identity.Issuer,
		),
		jwt.WithAudience(identity.Audience),
		jwt.WithLeeway(maxClockSkew),
		jwt.WithTimeFunc(a.db.Now),
	).Validate(claims)
	if err == nil {
		err = rules.ValidateText("sub", claims.Subject)
	}
	if err != nil {
		return api.Refuse(api.CodeUnauthorized, "%v", err)
	}
	return nil
}
