package main

import (
	"context"
	"errors"
	"log/slog"
	"net/url"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/db"
	"github.com/muster/muster/server/client"
)

// databaseFlags are embedded in the commands that access the database directly.
type databaseFlags struct {
	DatabaseURL string `env:"MUSTER_DATABASE_URL" required:"" placeholder:"URL" help:"The PostgreSQL connection URL."`
	DirectURL   string `env:"MUSTER_DIRECT_DATABASE_URL" placeholder:"URL" help:"A URL that bypasses a transaction pooler, for leases and LISTEN."`
}

func (f databaseFlags) openDatabase(ctx context.Context) (*db.DB, error) {
	return db.Open(ctx, f.DatabaseURL, f.DirectURL)
}

// withServices checks the schema, calls action, and then sends the notifications that action queued to running nodes.
func (f databaseFlags) withServices(ctx context.Context, log *slog.Logger, action func(*node.Services) error) error {
	database, err := f.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer database.Close()

	if err := database.CheckSchema(ctx); err != nil {
		return err
	}

	// An action that fails may already have committed changes, so notifications are flushed in either case.
	services := node.NewServices(database, log)
	actionErr := action(services)
	flushErr := services.Notifier.Flush(ctx)
	return errors.Join(actionErr, flushErr)
}

// serviceFlags are embedded in the commands that call the API of a running node.
type serviceFlags struct {
	URL    string `env:"MUSTER_URL" default:"http://127.0.0.1:8080" help:"The base URL of Muster."`
	APIKey string `env:"MUSTER_API_KEY" required:"" name:"api-key" placeholder:"KEY" help:"An API key."`
}

func (f serviceFlags) newClient() *client.Client {
	return client.New(f.URL, f.APIKey)
}

// Validate is called by kong after parsing.
func (f serviceFlags) Validate() error {
	return validateServiceURL(f.URL)
}

func validateServiceURL(serviceURL string) error {
	parsed, err := url.Parse(serviceURL)
	isValid := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
	if !isValid {
		return errors.New("--url (MUSTER_URL) needs http:// or https:// and a host, such as http://127.0.0.1:8080")
	}
	return nil
}
