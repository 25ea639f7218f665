package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/internal/cpubudget"
)

// explainer computes explanations within a CPU budget. It is safe for concurrent use.
type explainer struct {
	candidates *candidateFinder
	budget     *cpubudget.Budget
}

func newExplainer(database *db.DB) *explainer {
	return &explainer{candidates: newCandidateFinder(database), budget: cpubudget.New()}
}

// computeExplanation explains an admitted ticket, and charges the CPU time to caller. It also reports whether the
// candidates were only a sample of the queue.
func (e *explainer) computeExplanation(
	ctx context.Context,
	caller auth.Caller,
	mode *rules.Mode,
	ticket *rules.Ticket,
	now time.Time,
) (plan.Explanation, bool, error) {
	var explanation plan.Explanation
	var candidates candidateSet
	var findErr error
	budgetErr := e.budget.Run(ctx, getBudgetKey(caller), func() {
		candidates, findErr = e.candidates.findCandidates(ctx, mode, ticket)
		if findErr != nil {
			return
		}
		explanation = plan.Explain(mode, ticket, candidates.tickets, now)
	})
	if budgetErr != nil {
		return plan.Explanation{}, false, convertBudgetError(budgetErr)
	}
	if findErr != nil {
		return plan.Explanation{}, false, findErr
	}
	return explanation, candidates.isSampled, nil
}

func convertBudgetError(err error) *api.Problem {
	if errors.Is(err, cpubudget.ErrCallerLimit) {
		return api.Refuse(
			api.CodeRateLimited,
			"this caller's explanations have used their CPU budget; try again shortly",
		)
	}
	return api.Refuse(api.CodeOverloaded, "explanations have used this node's CPU budget; try again shortly")
}

func getBudgetKey(caller auth.Caller) string {
	if caller.Role == auth.Player {
		return "player " + caller.PlayerID
	}
	return fmt.Sprint("key ", caller.KeyID)
}
