package config

// History configures the retention of ended matches and tickets.
type History struct {
	// RetentionDays is zero to keep everything.
	RetentionDays int `yaml:"retention_days"`
}

func (h History) validate(pos position) {
	if h.RetentionDays < 0 {
		pos.atKey("retention_days").addError("must not be negative; omit it to keep everything")
	}
}
