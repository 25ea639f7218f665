package config

import (
	"net/url"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
)

const (
	defaultGiveUpAfter = 72 * time.Hour
	// maxBacklogLimit is the highest value of Webhook.MaxBacklog.
	maxBacklogLimit = 1_000_000
)

// Webhooks maps the name of each webhook to its settings.
type Webhooks map[string]*Webhook

// Webhook is an HTTP endpoint that receives events about matches and tickets.
type Webhook struct {
	URL string `yaml:"url" jsonschema:"required"`
	// SecretEnv names the environment variable that holds the signing secret.
	SecretEnv string `yaml:"secret_env" jsonschema:"required"`
	// Events lists the event types to deliver. An empty list means all types.
	Events []model.EventType `yaml:"events"`
	// GiveUpAfter is the age at which an undelivered event is dropped.
	GiveUpAfter time.Duration `yaml:"give_up_after"`
	// MaxBacklog, unless it is 0, drops an undelivered event once this many newer ones are undelivered.
	MaxBacklog int `yaml:"max_backlog"`
}

// UnmarshalYAML applies the defaults before it decodes.
func (w *Webhook) UnmarshalYAML(unmarshal func(any) error) error {
	type webhookFields Webhook // has no UnmarshalYAML method
	*w = Webhook{GiveUpAfter: defaultGiveUpAfter}
	return unmarshal((*webhookFields)(w))
}

// ListSubscribers returns the names of the webhooks that receive eventType, in no particular order.
func (w Webhooks) ListSubscribers(eventType model.EventType) []string {
	var names []string
	for name, webhook := range w {
		if len(webhook.Events) == 0 || slices.Contains(webhook.Events, eventType) {
			names = append(names, name)
		}
	}
	return names
}

func (w Webhooks) validate(pos position) {
	for name, webhook := range w {
		webhookPos := pos.atKey(name)
		webhookPos.validateName(name)
		if webhook == nil {
			webhookPos.addError("needs url and secret_env")
			continue
		}
		webhook.validate(webhookPos)
	}
}

// validate quotes neither URL nor SecretEnv in its errors, because either may contain a secret by mistake.
func (w *Webhook) validate(pos position) {
	parsedURL, err := url.Parse(w.URL)
	isHTTPURL := err == nil && parsedURL.Hostname() != "" && (parsedURL.Scheme == "https" || parsedURL.Scheme == "http")
	if !isHTTPURL {
		pos.atKey("url").addError("must be a URL such as https://backend.example.com/muster")
	} else if parsedURL.User != nil {
		const message = "must not contain credentials, which would be stored; verify the signature instead"
		pos.atKey("url").addError(message)
	}

	if !environmentVariablePattern.MatchString(w.SecretEnv) {
		const message = "must be the name of an environment variable, such as MUSTER_WEBHOOK_SECRET, not its value"
		pos.atKey("secret_env").addError(message)
	}

	for i, eventType := range w.Events {
		if !slices.Contains(model.EventTypes, eventType) {
			pos.atKey("events").atIndex(i).addError("%.64q is not one of %v", eventType, model.EventTypes)
		}
	}

	pos.atKey("give_up_after").validateMinDuration(w.GiveUpAfter, time.Second)
	if w.MaxBacklog < 0 || w.MaxBacklog > maxBacklogLimit {
		pos.atKey("max_backlog").addError("must be from 1 to %d, or 0 for no limit", maxBacklogLimit)
	}
}
