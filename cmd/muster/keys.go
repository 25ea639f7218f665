package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/server/auth"
)

type keysCommand struct {
	Create createKeyCommand `cmd:"" help:"Create and print a key. Only its hash is stored."`
	List   listKeysCommand  `cmd:"" help:"List the keys."`
	Revoke revokeKeyCommand `cmd:"" help:"Revoke a key on every node."`
}

type createKeyCommand struct {
	databaseFlags
	Role auth.Role `required:"" enum:"admin,backend,fleet,viewer,autoscaler" help:"admin, backend, fleet, viewer, or autoscaler for the Agones webhook."`
	Name string    `help:"A description of the key, such as its owner."`
}

func (c *createKeyCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.withServices(ctx, log, func(services *node.Services) error {
		key, err := auth.NewKeys(services.DB, services.Notifier).Create(ctx, c.Name, c.Role)
		if err != nil {
			return err
		}
		_, err = fmt.Println(key)
		return err
	})
}

type listKeysCommand struct{ databaseFlags }

func (c *listKeysCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.withServices(ctx, log, func(services *node.Services) error {
		keys, err := services.DB.Autocommit().APIKeysList(ctx)
		if err != nil {
			return fmt.Errorf("list the keys: %w", err)
		}

		table := newTableWriter()
		fmt.Fprintln(table, "ID\tROLE\tNAME\tCREATED\tREVOKED")
		for _, key := range keys {
			createdAt := key.CreatedAt.UTC().Format(time.RFC3339)
			revokedAt := "-"
			if key.RevokedAt != nil {
				revokedAt = key.RevokedAt.UTC().Format(time.RFC3339)
			}
			fmt.Fprintf(table, "%d\t%s\t%q\t%s\t%s\n", key.ID, key.Role, key.Name, createdAt, revokedAt)
		}
		return table.Flush()
	})
}

type revokeKeyCommand struct {
	databaseFlags
	ID int32 `arg:"" help:"The key ID that muster keys list shows."`
}

func (c *revokeKeyCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.withServices(ctx, log, func(services *node.Services) error {
		return auth.NewKeys(services.DB, services.Notifier).Revoke(ctx, c.ID)
	})
}
