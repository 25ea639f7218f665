package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
)

func TestParse_DefaultsFollowTheRatingScale(t *testing.T) {
	for _, test := range []struct {
		name, defaultSkill, updates      string
		rankedDeviation, casualDeviation float64
	}{
		{"reference scale", "1500", "", 350, 350},
		{"another starting Elo", "1000", "", 350, 350},
		{"centred on zero", "0", "", 350, 350},
		{"OpenSkill", "25", ", deviation: 8.333", 8.333, 8.333},
		{"only default_skill", "25", "", 25.0 / 3, 25.0 / 3},
		{"only one mode", "1500", ", deviation: 8.333", 8.333, 350},
	} {
		t.Run(test.name, func(t *testing.T) {
			parsed, err := config.Parse("muster.yaml", []byte(`
players: {default_skill: `+test.defaultSkill+`}
modes:
  ranked: {teams: {count: 2, size: 2}, rating_updates: {method: weng_lin`+test.updates+`}}
  casual: {teams: {count: 2, size: 2}}
  explicit: {teams: {count: 2, size: 2}, skill_band: 7, max_team_gap: 3}
`))
			require.NoError(t, err)
			deviationByMode := map[string]float64{"ranked": test.rankedDeviation, "casual": test.casualDeviation}
			for name, deviation := range deviationByMode {
				require.InDelta(t, 50*deviation/350, parsed.Modes[name].SkillBand.At(0), 1e-9, name)
				require.InDelta(t, 450*deviation/350, parsed.Modes[name].SkillBand.Cap(), 1e-9, name)
				require.InDelta(t, 100*deviation/350, parsed.Modes[name].MaxTeamGap.Cap(), 1e-9, name)
			}
			require.InDelta(t, test.rankedDeviation, parsed.Modes["ranked"].RatingUpdates.Deviation, 1e-9)
			require.Equal(t, 7.0, parsed.Modes["explicit"].SkillBand.Cap())
			require.Equal(t, 3.0, parsed.Modes["explicit"].MaxTeamGap.Cap())
		})
	}
}
