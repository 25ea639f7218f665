package dev

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExampleConfig_EqualsRepositoryRootFile(t *testing.T) {
	expected, err := os.ReadFile("../../../muster.yaml")
	require.NoError(t, err)
	require.Equal(t, string(expected), string(ExampleConfig), "run: go generate ./cmd/internal/dev")
}
