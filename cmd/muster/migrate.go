package main

import (
	"context"
	"fmt"
	"os"
)

type migrateCommand struct{ databaseFlags }

func (c *migrateCommand) Run(ctx context.Context) error {
	database, err := c.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer database.Close()

	database.Warn = func(message string) { fmt.Fprintln(os.Stderr, "warning:", message) }
	appliedCount, err := database.Migrate(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("The schema is up to date; migrations applied: %d.\n", appliedCount)
	return nil
}
