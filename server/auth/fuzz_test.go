package auth

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The only texts that pass as a server's or a socket's token are those that the signer makes.
func FuzzTokens(f *testing.F) {
	signer := &Signer{secret: []byte("ours")}
	otherSigner := &Signer{secret: []byte("theirs")}
	f.Add(signer.ServerToken(7), int64(7))
	f.Add(signer.SocketToken(7, 1), int64(7))
	f.Fuzz(func(t *testing.T, token string, ticketID int64) {
		if caller, err := signer.authenticateServer(token); err == nil {
			require.Equal(t, signer.ServerToken(caller.ServerID), token)
			_, err = otherSigner.authenticateServer(token)
			require.Error(t, err)
		}
		if member, valid := signer.SocketMember(ticketID, token); valid {
			require.Equal(t, signer.SocketToken(ticketID, member), token)
			_, valid = signer.SocketMember(ticketID+1, token)
			require.False(t, valid)
		}
	})
}
