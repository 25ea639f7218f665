package config

import "github.com/muster/muster/db/model"

// GetMatchSettings returns the settings that the match state machine uses.
func (s *LifecycleSettings) GetMatchSettings() model.MatchSettings {
	return model.MatchSettings{
		Fleet:           s.Fleet,
		ReadyCheck:      s.ReadyCheck,
		ServerTimeout:   s.ServerTimeout,
		ConnectTimeout:  s.ConnectTimeout,
		ReplaceTimeout:  s.ReplaceTimeout,
		RejoinGrace:     s.RejoinGrace,
		MaxDuration:     s.MaxDuration,
		MinConnected:    s.MinConnected,
		Backfill:        s.Backfill,
		HoldUntilResult: s.HoldUntilResult,
	}
}
