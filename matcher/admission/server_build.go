package admission

import (
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// resolveServerBuild sets ServerBuild to the build that the mode's fleet runs for the ticket's client build. Without a
// configured fleet, the two are equal.
func resolveServerBuild(mode *rules.Mode, ticket *rules.Ticket) error {
	if ticket.Build != "" {
		if err := rules.ValidateText("build", ticket.Build); err != nil {
			return err
		}
	}

	fleet := mode.CompiledConfig.Fleets[mode.Fleet]
	if fleet == nil {
		ticket.ServerBuild = ticket.Build
		return nil
	}

	serverBuild, isServed := fleet.GetServerBuild(ticket.Build)
	ticket.ServerBuild = serverBuild
	if !isServed {
		const format = "the client build %q is not served; update the game"
		return newFieldError(model.CodeUpdateRequired, "build", format, ticket.Build)
	}
	return nil
}
