package console

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/rules"
)

type configPage struct {
	// Versions lists the applied versions, newest first.
	Versions []sqlc.ConfigsListVersionsRow
	// Selected is the requested version, or the newest. Its source may contain secrets, so only an admin sees that.
	Selected sqlc.Config
	Compiled *rules.CompiledConfig
}

func (c *Console) loadConfigPage(ctx context.Context, query url.Values) (*configPage, error) {
	queries := c.db.Autocommit()
	versions, err := queries.ConfigsListVersions(ctx)
	if err != nil {
		return nil, fmt.Errorf("list configuration versions: %w", err)
	}
	page := &configPage{Versions: versions}
	if len(versions) == 0 {
		return page, nil
	}

	version := versions[0].Version
	if requestedVersion, err := strconv.ParseInt(query.Get("version"), 10, 32); err == nil {
		version = int32(requestedVersion)
	}
	page.Selected, err = queries.ConfigsRead(ctx, version)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, newNotFoundError("version")
	}
	if err != nil {
		return nil, fmt.Errorf("read configuration version %d: %w", version, err)
	}
	page.Compiled, err = c.configs.GetVersion(ctx, queries, version)
	return page, err
}

func (c *Console) loadPlaygroundPage(context.Context, url.Values) (*rules.CompiledConfig, error) {
	return c.configs.Current(), nil
}
