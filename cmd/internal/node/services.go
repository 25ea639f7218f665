package node

import (
	"log/slog"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/server/apiview"
)

// Services are the components that the roles of a node share, and that a command uses to access a database.
type Services struct {
	DB          *db.DB
	Notifier    *notify.Notifier
	ConfigStore *configstore.Store
	Configs     *configcache.Cache
	Store       *store.Store
}

// NewServices wires the Services of a database together. It starts no goroutine.
func NewServices(database *db.DB, log *slog.Logger) *Services {
	notifier := notify.NewNotifier(database, log)
	configStore := configstore.New(database, notifier)
	return &Services{
		DB:          database,
		Notifier:    notifier,
		ConfigStore: configStore,
		Configs:     configcache.New(configStore),
		Store:       store.New(database, notifier, configStore, apiview.EncodeEvent),
	}
}
