package visibility

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

var backendCaller = auth.Caller{Role: auth.Backend}

func TestGetExplanationMode_LacksRulesThatReadHiddenFields(t *testing.T) {
	t.Parallel()
	expectedHiddenByRule := map[string]bool{
		`{same: map}`:                                           false,
		`{avoid_recent: 1m, until: 5s}`:                         false,
		`{expr: 'player.map != "pool"'}`:                        false,
		`{expr: 'teams[0][0].map == "reef"'}`:                   false,
		`{same: pool}`:                                          true,
		`{limit: pool, max: 2}`:                                 true,
		`{crossplay: map, consent: trusted}`:                    true,
		`{expr: 'player.pool == other.pool'}`:                   true,
		`{expr: 'player["pool"] == "normal"'}`:                  true,
		`{expr: 'all(players, .trusted)'}`:                      true,
		`{expr: 'player[player.map] == "normal"'}`:              true,
		`{expr: 'other.skill > player.skill - len(other.map)'}`: true,
	}
	for rule, expectedHidden := range expectedHiddenByRule {
		mode := loadMode(t, "rules: ["+rule+"]")
		playerMode, err := GetExplanationMode(playerCaller, mode)
		require.NoError(t, err)
		assert.Equal(t, expectedHidden, len(playerMode.Rules) == 0, rule)
		backendMode, err := GetExplanationMode(backendCaller, mode)
		require.NoError(t, err)
		assert.Len(t, backendMode.Rules, 1, rule)

		revealing := loadMode(t, "rules: ["+rule+"]\n    reveal: {ratings: true, attributes: [pool, trusted]}")
		playerMode, err = GetExplanationMode(playerCaller, revealing)
		require.NoError(t, err)
		assert.Same(t, revealing, playerMode, rule)
	}
}

func TestFilterAdmissionError_HidesOnlyHiddenSubjects(t *testing.T) {
	t.Parallel()
	mode := loadMode(t, "rules: [{same: pool}, {same: map}]")
	admitParty := func(attribute string, value any) error {
		players := []model.Player{{ID: "self"}, {ID: "partner", Attributes: model.Attributes{attribute: value}}}
		return admission.PrepareTicket(mode, &rules.Ticket{Details: model.Details{Players: players}})
	}
	newFieldError := func(field string) error {
		return api.Refuse(api.CodeInvalidAttribute, "pool or map").About(field)
	}

	for _, visible := range []error{admitParty("map", "dune"), admitParty("map", 1), newFieldError("attributes.map")} {
		assert.Same(t, visible, FilterAdmissionError(playerCaller, mode, visible))
	}
	hiddenErrors := []error{
		admitParty("pool", "other"),
		admitParty("pool", 1),
		newFieldError("attributes.pool"),
		newFieldError("attributes"),
	}
	for _, hidden := range hiddenErrors {
		require.ErrorContains(t, hidden, "pool")
		assert.NotContains(t, FilterAdmissionError(playerCaller, mode, hidden).Error(), "pool")
		assert.Same(t, hidden, FilterAdmissionError(backendCaller, mode, hidden))
	}
}

func TestFilterLegalIn_PollingAddsNoPrecision(t *testing.T) {
	t.Parallel()
	const legalWait = 6300 * time.Millisecond
	mode := loadMode(t, "")
	for waited := time.Duration(0); waited < legalWait; waited += 700 * time.Millisecond {
		assert.Equal(t, 10*time.Second, waited+FilterLegalIn(playerCaller, mode, waited, legalWait-waited))
		assert.Equal(t, legalWait, waited+FilterLegalIn(backendCaller, mode, waited, legalWait-waited))
	}
}

func TestReveal_UnknownAttributeIsAConfigurationError(t *testing.T) {
	t.Parallel()
	_, err := rules.Load(
		"muster.yaml",
		[]byte("modes: {duel: {teams: {count: 2, size: 1}, reveal: {attributes: [pool]}}}"),
	)
	require.ErrorContains(t, err, `reveal.attributes[0]: there is no attribute "pool"`)
}
