package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"github.com/muster/muster/cmd/internal/dev"
)

type devCommand struct {
	Demo    bool   `help:"Add simulated players, and print each match."`
	Config  string `placeholder:"FILE" help:"The configuration file. By default ./muster.yaml, or the built-in example if there is none."`
	Listen  string `default:"127.0.0.1:8080" help:"The HTTP listen address."`
	DataDir string `default:".muster" help:"The directory for the database, the API key and the game servers' logs."`
}

func (c *devCommand) Run(ctx context.Context, cli *commands) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	configName, configSource, err := c.readConfig()
	if err != nil {
		return err
	}

	options := dev.Options{
		ConfigName:   configName,
		ConfigSource: configSource,
		Listen:       c.Listen,
		DataDir:      c.DataDir,
		Demo:         c.Demo,
		Version:      getVersion(),
		GameCommand:  []string{executable, "examplegame", "--listen", "127.0.0.1:{port}", "--duration", "10s"},
	}

	// The log is text rather than JSON, because it shares a terminal with the printed matches.
	handler := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: cli.getLogLevel(slog.LevelWarn)})
	return dev.Run(ctx, options, os.Stdout, slog.New(handler))
}

// readConfig reads --config. Without that flag it reads muster.yaml or, if there is none, returns the built-in example.
func (c *devCommand) readConfig() (name string, source []byte, err error) {
	path := cmp.Or(c.Config, "muster.yaml")
	source, err = readConfigFile(path)
	if c.Config == "" && errors.Is(err, fs.ErrNotExist) {
		return "the example configuration", dev.ExampleConfig, nil
	}
	return path, source, err
}
