package api_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

func requireSameRequest[Request any](t *testing.T, cleanBody, engineBody string) {
	t.Helper()
	var expected, actual Request
	require.NoError(t, api.Decode([]byte(cleanBody), &expected))
	require.NoError(t, api.Decode([]byte(engineBody), &actual), engineBody)
	require.Equal(t, expected, actual, engineBody)
}

func requireInvalid[Request any](t *testing.T, body, field, detail string) {
	t.Helper()
	var problem *api.Problem
	require.ErrorAs(t, api.Decode([]byte(body), new(Request)), &problem, body)
	require.Equal(t, api.CodeInvalid, problem.Code, body)
	require.Equal(t, field, problem.Field, body)
	require.Contains(t, problem.Detail, detail, body)
}

func TestDecode_IgnoresFailedPings(t *testing.T) {
	for _, failed := range []string{
		`{"dc": "syd", "ms": null}`, `{"dc": "syd"}`, `{"dc": "syd", "ms": -1}`, `{"dc": "syd", "ms": -1.0}`,
		`{"dc": "syd", "ms": 2147483647}`, `{"dc": "syd", "ms": 1e99999}`, `{"dc": "", "ms": 0}`, `{}`, `null`,
	} {
		requireSameRequest[api.TicketRequest](
			t,
			`{"latency": [{"dc": "fra", "ms": 20}]}`,
			`{"latency": [`+failed+`, {"dc": "fra", "ms": 20}]}`,
		)
		requireSameRequest[api.TicketRequest](
			t,
			`{"players": {"a": {}}}`,
			`{"players": {"a": {"latency": [`+failed+`]}}}`,
		)
		requireSameRequest[api.JoinRequest](t, `{}`, `{"latency": [`+failed+`]}`)
	}
	var request api.TicketRequest
	require.NoError(t, api.Decode([]byte(`{"latency": [{"dc": "lan", "ms": 0}]}`), &request))
	require.Equal(t, []api.Latency{{Datacenter: "lan"}}, request.Latency)
}

func TestDecode_EngineEncodingsEqualCleanBodies(t *testing.T) {
	requireSameRequest[api.Result](t, `{"placings": {"A": 1, "B": 2}}`, `{"placings": {"A": 1.0, "B": 2e0}}`)
	requireSameRequest[api.TicketRequest](
		t,
		`{"player_ids": ["7"], "party_id": "12"}`,
		`{"player_ids": [7.0], "party_id": 12.0}`,
	)
	requireSameRequest[api.TicketRequest](t, `{}`, `{"role_skills": {"tank": null}, "attributes": {"map": null}}`)
	requireSameRequest[api.TicketBatch](
		t,
		`{"tickets": [{"game_mode": "m"}]}`,
		`{"tickets": [{"game_mode": "m", "party_id": "", "roles": []}]}`,
	)
	requireSameRequest[api.Frame](
		t,
		`{"type": "cancel", "ticket_id": "5"}`,
		`{"type": "cancel", "ticket_id": "5", "match_id": "",
			"ticket": {"party_id": "", "game_mode": "", "latency": []}}`,
	)
	requireSameRequest[api.Report](
		t,
		`{"ready": true}`,
		`{"server_id": "", "match_id": "", "connected": [], "backfill": false,
			"ended": {"placings": {"A": 0}}, "ready": true}`,
	)
	requireSameRequest[api.Report](
		t,
		`{"match_id": "5", "ended": {}}`,
		`{"match_id": "5", "left": [], "ended": {"placings": {}}}`,
	)
}

func TestDecode_RejectsAmbiguousAndInexactValues(t *testing.T) {
	for _, field := range []string{"connected", "disconnected", "left"} {
		requireInvalid[api.Report](
			t,
			`{"match_id": "5", "`+field+`": ["a"], "ended": {}}`,
			"ended",
			"ambiguous beside "+field,
		)
	}
	requireInvalid[api.Report](
		t,
		`{"match_id": "5", "backfill": true, "ended": {"placings": {}}}`,
		"ended",
		"ambiguous beside backfill",
	)
	requireInvalid[api.Report](
		t,
		`{"match_id": "5", "backfill": false, "ended": {"placings": {}}}`,
		"ended",
		"ambiguous beside backfill",
	)
	requireInvalid[api.Report](t, `{"match_id": 68318744251904000.0}`, "match_id", "may have been rounded")
	requireInvalid[api.TokenRequest](t, `{"player_id": 76561198000000001}`, "player_id", "may have been rounded")
	requireInvalid[api.TokenRequest](t, `{"lifetime_seconds": 1.5}`, "lifetime_seconds", "a whole number")
	requireInvalid[api.TokenRequest](t, `{"lifetime_seconds": 3e9}`, "lifetime_seconds", "a whole number")
	requireInvalid[api.TicketRequest](t, `{"build": 1.0}`, "build", "a string")
	requireInvalid[api.TicketRequest](t, `{"party_id": "", "skil": 1}`, "skil", "unknown field")
	requireInvalid[api.TicketRequest](t, `{"latency": [{"dc": "fra", "ping": 1}]}`, "latency.0.ping", "unknown field")
	requireInvalid[api.TicketRequest](t, `{"latency": [{"dc": "fra", "ms": "1"}]}`, "latency.0.ms", "a finite number")
}

func TestDecode_ReadingLimitCountsFailedPings(t *testing.T) {
	for _, reading := range []string{`{}`, `null`, `{"dc": "fra", "ms": -1}`, `{"dc": "fra", "ms": 20}`} {
		atLimit := `{"latency": [` + strings.Repeat(reading+",", model.MaxReadings-1) + reading
		require.NoError(t, api.Decode([]byte(atLimit+`]}`), new(api.TicketRequest)))

		// The input is truncated, so a decoder that read past the limit would report a syntax error.
		overLimit := atLimit + "," + reading + ","
		requireInvalid[api.TicketRequest](t, overLimit, "latency", "over 100 readings")
		requireInvalid[api.MemberRequest](t, overLimit, "latency", "over 100 readings")
		requireInvalid[api.TicketRequest](t, `{"players": {"a": `+overLimit, "players.a.latency", "over 100 readings")
	}
}

func TestDecode_EmptyValueOfAnyTypeIsOmitted(t *testing.T) {
	fields := []string{"players", "attributes", "role_skills", "latency", "player_ids", "party_id", "region", "skill"}
	for _, field := range fields {
		for _, empty := range []string{`""`, `[]`, `{}`, "[\n]"} {
			requireSameRequest[api.TicketRequest](
				t,
				`{"game_mode": "m"}`,
				`{"`+field+`" : `+empty+`, "game_mode": "m"}`,
			)
		}
	}
	requireSameRequest[api.TicketRequest](
		t,
		`{}`,
		`{"player_ids": [""], "roles": [""], "latency": [{"dc": "fra", "ms": ""}]}`,
	)
	requireSameRequest[api.TicketRequest](
		t,
		`{"attributes": {"maps": []}}`,
		`{"attributes": {"maps": []}, "players": []}`,
	)
	requireSameRequest[api.Report](t, `{"match_id": "5", "ended": {}}`, `{"match_id": "5", "ended": {"placings": []}}`)
	requireSameRequest[api.Report](t, `{"match_id": "5", "ended": {}}`, `{"match_id": "5", "left": {}, "ended": {}}`)
	requireInvalid[api.TicketRequest](t, `{"players": ["a"]}`, "players", "an object")
	requireInvalid[api.TicketRequest](t, `[]`, "body", "an object")
	requireInvalid[api.Report](t, `{"match_id": "5", "ended": []}`, "ended", "an object")
}

func BenchmarkDecode_Ticket(b *testing.B) {
	for name, body := range map[string]string{
		"plain": `{"player_ids":["player-1"],"game_mode":"duel","region":"eu","skill":1500}`,
		"readings": `{"player_ids":["player-1"],"game_mode":"duel","skill":1500,` +
			`"latency":[{"dc":"fra","ms":20},{"dc":"lon","ms":45}]}`,
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(body)
			b.ReportAllocs()
			for b.Loop() {
				var request api.TicketRequest
				if err := api.Decode(data, &request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
