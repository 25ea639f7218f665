package server

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// retryAfterSeconds is the Retry-After header of every retryable problem.
const retryAfterSeconds = "1"

// huma takes its error constructor from a global variable.
func init() {
	huma.NewError = convertHumaError
}

// convertError returns the problem that a client receives for err. api.Refuse selects the HTTP status from the code.
// An unexpected error is logged, and its text is not sent to the client.
func convertError(ctx context.Context, log *slog.Logger, err error) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	if modelErr, ok := errors.AsType[*model.Error](err); ok {
		return convertModelError(modelErr)
	}
	if errors.Is(err, db.ErrOverloaded) {
		return api.Refuse(api.CodeOverloaded, "Muster is overloaded, and the request had no effect; try again shortly")
	}
	if db.IsUnavailable(err) || errors.Is(err, db.ErrRetry) || errors.Is(err, context.Canceled) {
		return api.Refuse(api.CodeUnavailable, "the database is unavailable; try again shortly")
	}

	log.ErrorContext(ctx, "request failed", "error", err)
	return api.Refuse(api.CodeInternal, "internal error; the node's log has the cause")
}

func convertModelError(err *model.Error) *api.Problem {
	problem := api.Refuse(err.Code, "%s", err.Error())
	problem.Field = err.Field
	problem.PlayerID = err.PlayerID
	problem.TicketID = err.TicketID
	problem.PartyID = err.PartyID
	problem.EndsAt = err.EndsAt
	return problem
}

// convertHumaError returns the problem for an error that huma detects before it calls an operation.
func convertHumaError(status int, message string, errs ...error) huma.StatusError {
	for _, err := range errs {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			return convertErrorDetail(detail)
		}
	}

	isInterruptedUpload := message == "cannot read request body" // huma reports it with status 500
	switch {
	case status == http.StatusRequestTimeout:
		return newBodyTimeoutError()
	case status == http.StatusRequestEntityTooLarge:
		return api.Refuse(api.CodeTooLarge, "%s", message).About("body")
	case status < http.StatusInternalServerError || isInterruptedUpload:
		return api.Refuse(api.CodeMalformed, "%s", message).About("body")
	default:
		return api.Refuse(api.CodeInternal, "the request could not be served")
	}
}

// convertErrorDetail recovers the problem that decodeBody encoded in detail.Message. Any other message is from huma's
// validation of a parameter.
func convertErrorDetail(detail *huma.ErrorDetail) *api.Problem {
	var problem api.Problem
	if err := json.Unmarshal([]byte(detail.Message), &problem); err != nil {
		return newInvalidFieldError(detail.Location, "%.200s", detail.Message)
	}
	return &problem
}

// writeProblem writes the error response of a request that does not reach a huma operation.
func writeProblem(w http.ResponseWriter, r *http.Request, log *slog.Logger, err error) {
	problem := convertError(r.Context(), log, err)
	maps.Copy(w.Header(), getProblemHeaders(problem))
	w.Header().Set("Content-Type", problem.ContentType(""))
	w.WriteHeader(problem.Status)
	_ = json.MarshalWrite(w, problem) // the client may have disconnected
}

func getProblemHeaders(problem *api.Problem) http.Header {
	switch {
	case problem.Retryable():
		return http.Header{"Retry-After": {retryAfterSeconds}}
	case problem.Status == http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	default:
		return nil
	}
}

// setTimeoutRetryAfter is a huma transformer for the 408 that huma writes itself, without getProblemHeaders.
func setTimeoutRetryAfter(ctx huma.Context, status string, body any) (any, error) {
	if status == "408" {
		ctx.SetHeader("Retry-After", retryAfterSeconds)
	}
	return body, nil
}

// hasErrorCode reports whether err wraps a *model.Error with the given code.
func hasErrorCode(err error, code model.Code) bool {
	modelErr, ok := errors.AsType[*model.Error](err)
	return ok && modelErr.Code == code
}

func newBodyTimeoutError() *api.Problem {
	const detail = "not received in time, so the request had no effect; send it again"
	return api.Refuse(api.CodeRequestTimeout, detail).About("body")
}

func newInvalidFieldError(field, format string, args ...any) *api.Problem {
	return api.Refuse(api.CodeInvalid, format, args...).About(field)
}

func newRequiredFieldError(field string) *api.Problem {
	return newInvalidFieldError(field, "is required")
}

func newNotFoundError(resource string) *api.Problem {
	return api.Refuse(api.CodeNotFound, "there is no such %s", resource)
}

func newUnknownDatacenterError(datacenter string) *api.Problem {
	return api.Refuse(api.CodeUnknownDatacenter, "there is no datacenter %.64q", datacenter).About("datacenter")
}

// validateOptionalText is rules.ValidateText for a field that may be empty.
func validateOptionalText(field, text string) error {
	if text == "" {
		return nil
	}
	return rules.ValidateText(field, text)
}
