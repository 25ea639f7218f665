package main

import (
	"fmt"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("muster", getVersion())
	return err
}

// getVersion returns the module version, which Go derives from the tag or commit that was built.
func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
