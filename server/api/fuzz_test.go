package api_test

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

// FuzzDecode checks that any input is either decoded, or rejected with an encodable 4xx Problem that names a field.
func FuzzDecode(f *testing.F) {
	const ticket = `{"player_ids":["p"],"game_mode":"m","skill":1e3,"party_id":"7",` +
		`"latency":[{"dc":"fra","ms":22}],"players":{"p":{"skill":1}}}`
	f.Add([]byte(`{"tickets":[` + ticket + `,3,{"x":1}]}`))
	f.Add([]byte(`{"type":"queue","ref":"r","match_id":"1","ticket":` + ticket + `}`))
	f.Add([]byte("\uFEFF" + `{"reports":[{"server_id":"1","connected":["a"],"ended":{"placings":{"A":1}}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var tickets api.TicketBatch
		errs := []error{
			api.Decode(data, &tickets),
			api.Decode(data, &api.Frame{}),
			api.Decode(data, &api.ReportBatch{}),
		}
		for _, item := range tickets.Tickets {
			errs = append(errs, item.Err)
		}
		for _, err := range errs {
			if err == nil {
				continue
			}
			var problem *api.Problem
			require.ErrorAs(t, err, &problem)
			require.GreaterOrEqual(t, problem.Status, http.StatusBadRequest)
			require.Less(t, problem.Status, http.StatusInternalServerError)
			require.NotEmpty(t, problem.Field)
			_, err = json.Marshal(problem)
			require.NoError(t, err)
		}
	})
}
