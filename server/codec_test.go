package server

import (
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

func TestEncodeBody_IgnoresWriteErrorsButNotEncodingErrors(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())

	require.NoError(t, encodeBody(writer, &api.HeartbeatReply{}))
	require.Error(t, encodeBody(writer, &api.Ticket{SearchBand: math.Inf(1)}))
}
