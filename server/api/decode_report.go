package api

// Normalize resolves an ended without placings, which a serializer that cannot omit fields writes into every report.
// In a ready report without match_id it is unset, as is a backfill of false. Together with a change to a running match
// it is ambiguous, and Normalize returns a *Problem.
func (r *Report) Normalize() error {
	if r.MatchID == 0 && r.Ready {
		if r.Ended != nil && !r.Ended.hasPlacing() {
			r.Ended = nil
		}
		if r.Backfill != nil && !*r.Backfill {
			r.Backfill = nil
		}
	}
	if r.Ended == nil || r.Ended.hasPlacing() {
		return nil
	}

	field := r.findMatchChangeField()
	if field == "" {
		return nil
	}
	const detail = "ended without placings is ambiguous beside %s: omit ended or send null to continue the match, " +
		"or send ended in a separate report to end it"
	return Refuse(CodeInvalid, detail, field).About("ended")
}

// findMatchChangeField returns the name of the first field that changes a running match, or "" if there is none.
func (r *Report) findMatchChangeField() string {
	switch {
	case len(r.Connected) > 0:
		return "connected"
	case len(r.Disconnected) > 0:
		return "disconnected"
	case len(r.Left) > 0:
		return "left"
	case r.Backfill != nil:
		return "backfill"
	default:
		return ""
	}
}

func (r *Result) hasPlacing() bool {
	for _, placing := range r.Placings {
		if placing != 0 {
			return true
		}
	}
	return false
}
