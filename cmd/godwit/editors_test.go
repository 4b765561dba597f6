package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/godwit-vm/godwit/lang"
)

func TestNeovim(t *testing.T) {
	if _, err := exec.LookPath("nvim"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("nvim is not on the path")
	}
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/neovim.txtar"},
		Setup: func(env *testscript.Env) error {
			plugin, err := filepath.Abs("../../docs/editors/godwit.lua")
			env.Setenv("PLUGIN", plugin)
			env.Setenv("HOME", env.WorkDir)
			return err
		},
	})
}

func TestTextMateGrammar(t *testing.T) {
	data, err := os.ReadFile("../../docs/editors/godwit.tmLanguage.json")
	if err != nil {
		t.Fatal(err)
	}
	var grammar struct{ Repository map[string]json.RawMessage }
	if err := json.Unmarshal(data, &grammar); err != nil {
		t.Fatal(err)
	}
	for _, include := range regexp.MustCompile(`"include": "#(.*)"`).FindAllSubmatch(data, -1) {
		if grammar.Repository[string(include[1])] == nil {
			t.Errorf("there is no rule %s", include[1])
		}
	}
	rules := strings.NewReplacer("(?:", "|", ")", "|").Replace(string(grammar.Repository["keyword"]))
	for _, word := range lang.Keywords() {
		if !strings.Contains(rules, "|"+word+"|") {
			t.Errorf("%s is not a keyword in the grammar", word)
		}
	}
}
