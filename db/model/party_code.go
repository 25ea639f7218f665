package model

import (
	"crypto/rand"
	"strings"
)

// A party code is 50 random bits in Crockford's Base32, whose characters are hard to misread.
const (
	partyCodeLength   = 10
	partyCodeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
)

// partyCodeNormalizer removes separators, and replaces the letters that the alphabet omits with the digits they resemble.
var partyCodeNormalizer = strings.NewReplacer(
	" ", "", "-", "", "\t", "", "\r", "", "\n", "",
	"O", "0", "I", "1", "L", "1",
)

// NewPartyCode returns a random value for Party.Code.
func NewPartyCode() string {
	code := make([]byte, partyCodeLength)
	_, _ = rand.Read(code) // crypto/rand.Read never returns an error
	for i, randomByte := range code {
		code[i] = partyCodeAlphabet[int(randomByte)%len(partyCodeAlphabet)]
	}
	return string(code)
}

// ParsePartyCode normalizes a code that a player typed, and reports whether the result is well-formed.
func ParsePartyCode(text string) (code string, ok bool) {
	code = partyCodeNormalizer.Replace(strings.ToUpper(text))
	return code, len(code) == partyCodeLength && strings.Trim(code, partyCodeAlphabet) == ""
}
