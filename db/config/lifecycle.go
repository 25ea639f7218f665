package config

import "time"

// LifecycleSettings is the part of a mode that configures the states of its tickets and matches, and their timeouts.
type LifecycleSettings struct {
	TicketTimeout Wait `yaml:"ticket_timeout"`
	// DisconnectGrace, if set, expires a queued ticket whose client has been disconnected for this long.
	DisconnectGrace time.Duration `yaml:"disconnect_grace"`
	ReadyCheck      time.Duration `yaml:"ready_check"`

	Fleet          string        `yaml:"fleet"`
	ServerTimeout  time.Duration `yaml:"server_timeout"`
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// ReplaceTimeout is how long after the connect deadline the queue is searched for players to replace no-shows.
	ReplaceTimeout time.Duration `yaml:"replace_timeout"`
	// MinConnected, if set, lets a match start partially filled once this many players have connected.
	MinConnected int           `yaml:"min_connected"`
	Backfill     bool          `yaml:"backfill"`
	RejoinGrace  time.Duration `yaml:"rejoin_grace"`
	MaxDuration  time.Duration `yaml:"max_duration"`
	// HoldUntilResult keeps the players of a match without a fleet from queueing until a backend reports its end.
	HoldUntilResult bool `yaml:"hold_until_result"`
	// RatingUpdates, if set, makes match results update the players' stored ratings in this mode.
	RatingUpdates *RatingUpdates `yaml:"rating_updates"`
}

func newDefaultLifecycleSettings() LifecycleSettings {
	return LifecycleSettings{
		TicketTimeout:  Wait(10 * time.Minute),
		ServerTimeout:  2 * time.Minute,
		ConnectTimeout: time.Minute,
		ReplaceTimeout: 5 * time.Second,
		RejoinGrace:    time.Minute,
		MaxDuration:    4 * time.Hour,
	}
}

// validate takes the position of the mode, because the settings are inlined in it.
func (s *LifecycleSettings) validate(pos position, config *Config, playerCount int) {
	pos.atKey("ticket_timeout").validateMinDuration(time.Duration(s.TicketTimeout), time.Millisecond)
	pos.atKey("server_timeout").validateMinDuration(s.ServerTimeout, time.Millisecond)
	pos.atKey("connect_timeout").validateMinDuration(s.ConnectTimeout, time.Millisecond)
	pos.atKey("max_duration").validateMinDuration(s.MaxDuration, time.Millisecond)
	pos.atKey("ready_check").validateMinDuration(s.ReadyCheck, 0)
	pos.atKey("replace_timeout").validateMinDuration(s.ReplaceTimeout, 0)
	pos.atKey("rejoin_grace").validateMinDuration(s.RejoinGrace, 0)
	if s.DisconnectGrace != 0 {
		pos.atKey("disconnect_grace").validateMinDuration(s.DisconnectGrace, time.Second)
	}

	hasFleet := s.Fleet != ""
	_, isFleetDeclared := config.Fleets[s.Fleet]
	if hasFleet && !isFleetDeclared {
		pos.atKey("fleet").addError("there is no fleet %q; list it under fleets", s.Fleet)
	}
	if s.Backfill && !hasFleet {
		pos.atKey("backfill").addError("needs a fleet, because a game server reports which players left")
	}
	if s.HoldUntilResult && hasFleet {
		const message = "is only for modes without a fleet; with a fleet, players are always held until the match ends"
		pos.atKey("hold_until_result").addError(message)
	}

	if s.MinConnected < 0 || s.MinConnected > playerCount {
		pos.atKey("min_connected").addError("must be from 1 to the mode's %d players", playerCount)
	}
	if s.RatingUpdates != nil {
		s.RatingUpdates.validate(pos.atKey("rating_updates"))
	}
}
