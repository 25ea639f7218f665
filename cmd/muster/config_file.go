package main

import (
	"io"
	"os"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
)

// readConfigFile reads at most config.MaxSize+1 bytes, which is enough for the parser to reject an oversized file.
func readConfigFile(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // the path is the user's own argument
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, config.MaxSize+1))
}

func compileConfigFile(path string) (*rules.CompiledConfig, error) {
	source, err := readConfigFile(path)
	if err != nil {
		return nil, err
	}
	return rules.Load(path, source)
}
