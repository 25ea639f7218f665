package config

import (
	"fmt"

	"github.com/muster/muster/db/model"
)

// ResolveAttribute returns the value of a declared attribute for one player of a ticket: the player's own value, or
// else the ticket's, or else the default. It returns an error if there is no value, or if it has the wrong type.
func (m *Mode) ResolveAttribute(name string, ticket *model.Details, player *model.Player) (any, error) {
	declaration := m.Attributes[name]
	value := player.Attributes[name]
	if value == nil || declaration.IsTicketScoped() {
		value = ticket.Attributes[name]
	}

	if value == nil {
		if declaration.Default == nil {
			return nil, fmt.Errorf("%s has no default, and is not stated for %q", name, player.ID)
		}
		return declaration.Default, nil
	}

	typedValue, err := declaration.Type.Convert(value)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return typedValue, nil
}
