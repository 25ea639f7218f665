package rules_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
)

var loadSeeds = []string{
	`modes:
  a: &a {teams: {count: 2, size: 1}, skill_band: {0s: 50, 12s: 450}, ticket_timeout: never}
  b: {<<: *a, max_ping: 80}
`,
	`regions: {eu: {datacenters: [fra], adjacent: [us]}, us: }
fleets: {f: {builds: {'1': '2'}}}
modes: {a: }
cooldowns: {steps: [1s]}
---
x`,
	`players: {origins: ['*'], identity: {issuer: a, audience: b, secret_env: C}}
modes: {a: {teams: {count: 1, size: 4}}}`,
	`modes:
  a:
    teams: {count: 2, size: 3}
    attributes: {level: {type: number, default: 1}, maps: {type: list, of: ticket}}
    rules:
      - {overlap: maps}
      - {distance: level, max: {0s: 5, 30s: 20}}
      - {name: x, expr: "all(teams, count(#, .level > 90) <= 1)", until: 45s}
`,
}

// FuzzLoad checks that a configuration either compiles to playable modes, or is rejected with a line number for each
// error.
func FuzzLoad(f *testing.F) {
	example, err := os.ReadFile("../../muster.yaml")
	require.NoError(f, err)
	f.Add(example)
	for _, seed := range loadSeeds {
		f.Add([]byte(seed))
	}

	f.Fuzz(func(t *testing.T, source []byte) {
		compiledConfig, err := rules.Load("f.yaml", source)
		if err != nil {
			var validationErrors config.ValidationErrors
			require.ErrorAs(t, err, &validationErrors)
			for _, validationError := range validationErrors {
				require.Positive(t, validationError.Line)
				require.NotEmpty(t, validationError.Message)
			}
			return
		}

		require.NotEmpty(t, compiledConfig.Modes)
		for _, mode := range compiledConfig.Modes {
			require.Positive(t, mode.PlayerCount())
			require.LessOrEqual(t, mode.PlayerCount(), config.MaxPlayers)
		}
	})
}
