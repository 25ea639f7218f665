// Package migrations holds Muster's schema, as goose SQL files.
package migrations

import "embed"

// Files are the migrations, in the order of their names.
//
//go:embed *.sql
var Files embed.FS
