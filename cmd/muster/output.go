package main

import (
	"os"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// printJSON writes value to standard output, indented and with sorted map keys.
func printJSON(value any) error {
	encoder := jsontext.NewEncoder(os.Stdout, jsontext.WithIndent("  "))
	return json.MarshalEncode(encoder, value, json.Deterministic(true))
}

// newTableWriter returns a writer that aligns tab-separated columns on standard output. The caller must flush it.
func newTableWriter() *tabwriter.Writer {
	const columnPadding = 2
	return tabwriter.NewWriter(os.Stdout, 0, 0, columnPadding, ' ', 0)
}
