package model

// Code identifies the kind of an Error for programs. Codes are part of the public API, but the text of an error is not.
type Code string

// The general error codes. docs/reference/api.md describes each.
const (
	CodeMalformed         Code = "malformed_request"
	CodeInvalid           Code = "invalid_request"
	CodeUnknownMode       Code = "unknown_mode"
	CodeUnknownRegion     Code = "unknown_region"
	CodeUnknownDatacenter Code = "unknown_datacenter"
	CodeUnknownFleet      Code = "unknown_fleet"
	CodePartyTooLarge     Code = "party_too_large"
	CodePingTooHigh       Code = "ping_too_high"
	CodeUpdateRequired    Code = "update_required"
	CodeKeyReused         Code = "idempotency_key_reused"
	CodeUnauthorized      Code = "unauthorized"
	CodeForbidden         Code = "forbidden"
	CodeCooldown          Code = "player_in_cooldown"
	CodeBanned            Code = "player_banned"
	CodeNotFound          Code = "not_found"
	CodeRequestTimeout    Code = "request_timeout"
	CodePlayerTaken       Code = "player_taken"
	CodeAlreadyMatched    Code = "already_matched"
	CodeAlreadyAccepted   Code = "already_accepted"
	CodeMatchOver         Code = "match_over"
	CodeInParty           Code = "already_in_party"
	CodePartyFull         Code = "party_full"
	CodePartyChanged      Code = "party_changed"
	CodeWrongState        Code = "wrong_state"
	CodeModePaused        Code = "mode_paused"
	CodeGone              Code = "gone"
	CodeTooLarge          Code = "too_large"
	CodeRateLimited       Code = "rate_limited"
	CodeInternal          Code = "internal_error"
	CodeOverloaded        Code = "overloaded"
	CodeUnavailable       Code = "unavailable"
)

// The error codes for a ticket that could never be matched under its mode's rules.
const (
	CodeInvalidAttribute   Code = "invalid_attribute"
	CodeUnknownRole        Code = "unknown_role"
	CodeRolesDoNotFit      Code = "roles_do_not_fit"
	CodePartySpreadTooWide Code = "party_spread_too_wide"
	CodeRuleNeverMet       Code = "rule_never_met"
)
