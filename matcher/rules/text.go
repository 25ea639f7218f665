package rules

import (
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// ValidateText rejects an ID or a name that is empty, too long, or not printable text.
func ValidateText(field, text string) error {
	if text == "" || len(text) > config.MaxTextBytes {
		return model.NewError(model.CodeInvalid, "must have 1 to %d bytes", config.MaxTextBytes).WithField(field)
	}
	if !config.IsValidText(text) {
		return model.NewError(model.CodeInvalid, "must be UTF-8 text without control characters").WithField(field)
	}
	return nil
}
