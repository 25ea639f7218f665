// Package docs_test checks the links of the repository's Markdown files.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlockPattern = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpanPattern  = regexp.MustCompile("`[^`]*`")
	linkPattern      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	// punctuationPattern matches the characters that GitHub omits from a heading's anchor.
	punctuationPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestMarkdown_RelativeLinksResolve(t *testing.T) {
	t.Parallel()
	repository := os.DirFS("..")
	linkCount := 0
	for _, file := range listMarkdownFiles(t, repository) {
		for _, link := range listRelativeLinks(t, repository, file) {
			linkCount++
			checkLink(t, repository, file, link)
		}
	}
	require.Positive(t, linkCount)
}

// checkLink fails the test if the path or the anchor of link, which appears in file, does not exist.
func checkLink(t *testing.T, repository fs.FS, file, link string) {
	t.Helper()
	relativePath, anchor, hasAnchor := strings.Cut(link, "#")
	target := file
	if relativePath != "" {
		target = path.Join(path.Dir(file), relativePath)
	}
	_, err := fs.Stat(repository, target)
	if err != nil {
		t.Errorf("%s links to %s: %v", file, link, err)
		return
	}
	if hasAnchor {
		assert.Contains(t, listAnchors(t, repository, target), anchor, "%s links to %s", file, link)
	}
}

// listMarkdownFiles returns every Markdown file outside hidden directories, such as the data directory of muster dev.
func listMarkdownFiles(t *testing.T, repository fs.FS) []string {
	t.Helper()
	var files []string
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && file != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if path.Ext(file) == ".md" {
			files = append(files, file)
		}
		return nil
	})
	require.NoError(t, err)
	return files
}

func listRelativeLinks(t *testing.T, repository fs.FS, file string) []string {
	t.Helper()
	text := codeSpanPattern.ReplaceAllString(readWithoutCodeBlocks(t, repository, file), "")
	var links []string
	for _, match := range linkPattern.FindAllStringSubmatch(text, -1) {
		link := match[1]
		if !strings.Contains(link, ":") {
			links = append(links, link)
		}
	}
	return links
}

func listAnchors(t *testing.T, repository fs.FS, file string) []string {
	t.Helper()
	headings := headingPattern.FindAllStringSubmatch(readWithoutCodeBlocks(t, repository, file), -1)
	anchors := make([]string, 0, len(headings))
	for _, heading := range headings {
		words := punctuationPattern.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func readWithoutCodeBlocks(t *testing.T, repository fs.FS, file string) string {
	t.Helper()
	content, err := fs.ReadFile(repository, file)
	require.NoError(t, err)
	return codeBlockPattern.ReplaceAllString(string(content), "")
}
