// Package e2e tests Muster through its public interfaces, with real nodes, sockets and processes on real PostgreSQL.
// Fixtures that several files use are in the *_helpers_test.go files and in package testenv.
package e2e

import (
	"testing"

	"github.com/muster/muster/db/dbtest"
)

func TestMain(m *testing.M) {
	dbtest.Main(m)
}
