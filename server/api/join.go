package api

import "github.com/golang-jwt/jwt/v5"

// JoinClaims are the claims of a join token. The subject is the player id.
type JoinClaims struct {
	MatchID ID     `json:"match_id"`
	Team    string `json:"team"`
	jwt.RegisteredClaims
}
