package store_test

import (
	"testing"

	"github.com/muster/muster/db/dbtest"
)

func TestMain(m *testing.M) {
	dbtest.Main(m)
}
