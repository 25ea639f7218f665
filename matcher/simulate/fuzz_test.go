package simulate_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

// FuzzReadTrace checks that a trace is either returned in chronological order, or rejected with its name.
func FuzzReadTrace(f *testing.F) {
	const utf8Seed = "\uFEFF" + `{"at":2.5,"player_ids":["a"],"game_mode":"m","skill":1}` + "\r\n\r\n{\"at\":1e9}\n{\"at\":0}"
	const utf16Seed = "\xff\xfe{\x00\"\x00a\x00t\x00\"\x00:\x001\x00}\x00"
	f.Add([]byte(utf8Seed))
	f.Add([]byte(utf16Seed))

	f.Fuzz(func(t *testing.T, trace []byte) {
		arrivals, err := simulate.ReadTrace("trace.jsonl", bytes.NewReader(trace), api.Decode)
		if err != nil {
			require.ErrorContains(t, err, "trace.jsonl")
			return
		}

		require.NotEmpty(t, arrivals)
		var previous time.Duration
		for _, arrival := range arrivals {
			require.GreaterOrEqual(t, arrival.At, previous)
			previous = arrival.At
		}
	})
}

const fuzzTicketConfig = `
regions: {eu: {datacenters: [fra, ams], adjacent: [us]}, us: {datacenters: [iad], adjacent: [eu]}}
modes:
  m:
    teams: {count: 2, size: 2, roles: {tank: 1, damage: 1}}
    ticket_timeout: 3s
    deviation_weight: 1
    attributes:
      level: {type: number, default: 1}
      maps: {type: list, of: ticket}
      blocked: {type: list}
      language: {type: text, default: en}
    rules:
      - {overlap: maps}
      - {block: blocked}
      - {same: language, until: 1s}
      - {distance: level, max: {0s: 5, 2s: 20}}
      - {name: veterans, expr: "all(teams, count(#, .level > 90) <= 1)"}
`

// FuzzTicket checks that a request is either rejected by admission, or can be planned with other tickets without
// violating a rule.
func FuzzTicket(f *testing.F) {
	compiledConfig := loadConfig(f, fuzzTicketConfig)
	const soloSeed = `{"game_mode":"m","player_ids":["p"],"skill":1510,"deviation":30,
		"latency":[{"dc":"fra","ms":22}],"role_skills":{"tank":1490}}`
	const partySeed = `{"game_mode":"m","region":"eu","player_ids":["p","q"],"skill":15e2,
		"attributes":{"maps":["x"],"level":3.5},
		"players":{"q":{"roles":["tank"],"attributes":{"blocked":["a"],"language":"fr"}}}}`
	f.Add([]byte(soloSeed))
	f.Add([]byte(partySeed))

	f.Fuzz(func(t *testing.T, data []byte) {
		var request model.TicketRequest
		if err := api.Decode(data, &request); err != nil {
			return
		}

		requests := []model.TicketRequest{request}
		for _, playerID := range []string{"a", "b", "c"} {
			solo := model.TicketRequest{GameMode: "m", Region: "eu", PlayerIDs: []string{playerID}, Skill: new(1500.0)}
			requests = append(requests, solo)
		}
		workload := func(yield func(*simulate.Arrival, error) bool) {
			for _, request := range requests {
				if !yield(&simulate.Arrival{Request: request}, nil) {
					return
				}
			}
		}

		isAdmitted := false
		options := simulate.Options{OnArrival: func(*rules.Mode, *rules.Ticket) { isAdmitted = true }}
		_, err := simulate.Run(t.Context(), compiledConfig, workload, options)
		if isAdmitted {
			require.NoError(t, err)
		}
	})
}
