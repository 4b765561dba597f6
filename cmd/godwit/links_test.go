package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode   = regexp.MustCompile("`[^`\n]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	tree := os.DirFS("../..")
	prose := func(page string) string {
		text, err := fs.ReadFile(tree, page)
		if err != nil {
			t.Fatal(err)
		}
		return fencedCode.ReplaceAllString(string(text), "")
	}
	links := 0
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*.md", "examples/*/*.md"} {
		pages, _ := fs.Glob(tree, pattern) // The patterns are sound.
		for _, page := range pages {
			for _, link := range markdownLink.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(page), ""), -1) {
				if strings.Contains(link[1], ":") {
					continue
				}
				links++
				file, anchor, _ := strings.Cut(link[1], "#")
				target := page
				if file != "" {
					target = path.Join(path.Dir(page), file)
				}
				if _, err := fs.Stat(tree, target); err != nil {
					t.Errorf("%s links to %s, which does not exist", page, link[1])
				} else if anchor != "" && !slices.Contains(anchorsIn(prose(target)), anchor) {
					t.Errorf("%s links to %s, which has no such heading", page, link[1])
				}
			}
		}
	}
	if links == 0 {
		t.Error("found no links")
	}
}

// anchorsIn names a page's headings as GitHub does.
func anchorsIn(text string) (anchors []string) {
	for _, heading := range headingLine.FindAllStringSubmatch(text, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
