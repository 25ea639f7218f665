package model

// NewPartyNotFoundError is the error for a party that does not exist. A player who is not a member gets it too.
func NewPartyNotFoundError() *Error {
	return NewError(CodeNotFound, "there is no such party")
}

// NewNotLeaderError is the error for a member who attempts an operation that only the leader may perform.
func NewNotLeaderError() *Error {
	return NewError(CodeForbidden, "only the party's leader may do this")
}
