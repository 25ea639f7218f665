package configstore

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/db/config"
)

// Validate parses source, and also returns the text that Apply would store: UTF-8 with LF line endings and no byte
// order mark. So saving a file with another encoding or line ending does not create a version.
func Validate(fileName string, source []byte) (*config.Config, string, error) {
	// The raw bytes are parsed first, because decoding replaces invalid bytes without an error.
	if _, err := config.Parse(fileName, source); err != nil {
		return nil, "", err
	}

	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(source))
	if err != nil {
		return nil, "", fmt.Errorf("read %s: %w", fileName, err)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)

	parsed, err := config.Parse(fileName, []byte(text))
	if err != nil {
		return nil, "", err
	}
	return parsed, text, nil
}
