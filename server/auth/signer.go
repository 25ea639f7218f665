package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

const (
	serverTokenPrefix = "mss_"
	// joinTokenGrace is how long a join token stays valid after the connect deadline. A player can fetch a new one.
	joinTokenGrace = 10 * time.Minute
	// passwordLength and socketSignatureLength count base64 characters, of 6 bits each.
	passwordLength        = 20
	socketSignatureLength = 22
)

// Signer derives tokens from the installation's secret, so that every node can make and check them and none is stored.
type Signer struct {
	secret    []byte
	roomKey   string
	playerKey []byte
}

// NewSigner returns a Signer for the secret that is stored in the database.
func NewSigner(ctx context.Context, database *db.DB) (*Signer, error) {
	secret, err := database.Autocommit().SecretsRead(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the signing secret: %w", err)
	}
	s := &Signer{secret: secret}
	s.roomKey = s.deriveKey("room", "")
	s.playerKey = []byte(s.deriveKey("player", ""))
	return s, nil
}

// deriveKey returns the HMAC-SHA256 of purpose and subject under the secret, in base64url.
func (s *Signer) deriveKey(purpose, subject string) string {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(purpose + "\x00" + subject))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// ServerToken returns a game server's bearer token, which is also the signing key of its join tokens.
func (s *Signer) ServerToken(serverID int64) string {
	id := strconv.FormatInt(serverID, 10)
	return serverTokenPrefix + id + "_" + s.deriveKey("server", id)
}

func (s *Signer) authenticateServer(token string) (Caller, error) {
	id, _, _ := strings.Cut(strings.TrimPrefix(token, serverTokenPrefix), "_")
	serverID, err := strconv.ParseInt(id, 10, 64)
	if err != nil || !hmac.Equal([]byte(token), []byte(s.ServerToken(serverID))) {
		return Caller{}, newInvalidTokenError()
	}
	return Caller{Role: Server, ServerID: serverID}, nil
}

// Password returns the password of a server that has no Muster integration, and runs under `muster agent
// --unmodified`. It is short and alphanumeric, to suit any game's settings.
func (s *Signer) Password(serverID int64) string {
	key := s.deriveKey("password", strconv.FormatInt(serverID, 10))
	return strings.NewReplacer("-", "x", "_", "y").Replace(key[:passwordLength])
}

// RoomKey returns the signing key of the join tokens of matches with no fleet. Only backends receive it.
func (s *Signer) RoomKey() string {
	return s.roomKey
}

// SocketToken returns the credential in a ticket's ws URL, for the player at index member of the ticket.
func (s *Signer) SocketToken(ticketID int64, member int) string {
	return strconv.Itoa(member) + "." + s.deriveKey("socket", fmt.Sprint(ticketID, member))[:socketSignatureLength]
}

// SocketMember verifies a token from SocketToken, and returns its member index.
func (s *Signer) SocketMember(ticketID int64, token string) (int, bool) {
	index, _, _ := strings.Cut(token, ".")
	member, err := strconv.Atoi(index)
	return member, err == nil && hmac.Equal([]byte(token), []byte(s.SocketToken(ticketID, member)))
}

// JoinToken returns the credential with which a player takes seat on the game server, or "" if the seat is not
// joinable. It is a JWT, or the Password of an unmodified server. now is the database's time.
func (s *Signer) JoinToken(match *model.Match, seat *model.Seat, now time.Time) string {
	key := s.roomKey
	graceStart := now
	switch {
	case !match.IsJoinable(seat):
		return ""
	case match.Unmodified:
		return s.Password(match.ServerID)
	case match.Fleet != "":
		key = s.ServerToken(match.ServerID)
	}
	if deadline := match.ConnectDeadline(seat); deadline.After(graceStart) {
		graceStart = deadline
	}

	claims := &api.JoinClaims{
		MatchID: api.ID(match.ID),
		Team:    match.Setup.Teams[seat.Team].Name,
		RegisteredClaims: jwt.RegisteredClaims{
			Subject:   seat.PlayerID,
			ExpiresAt: jwt.NewNumericDate(graceStart.Add(joinTokenGrace)),
		},
	}
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, claims)
	signedToken, _ := token.SignedString([]byte(key)) // Fails only for a key that is not a []byte.
	return signedToken
}
