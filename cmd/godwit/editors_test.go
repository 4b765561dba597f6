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
	driveEditor(t, "testdata/neovim.txtar", "godwit.lua")
}

func TestEmacsDebugs(t *testing.T) {
	probe := exec.Command("emacs", "--batch", "--eval", `(kill-emacs (if (locate-library "dap-mode") 0 1))`)
	if probe.Run() != nil && os.Getenv("CI") != "true" {
		t.Skip("emacs with dap-mode is not installed")
	}
	driveEditor(t, "testdata/emacs.txtar", "godwit-dap.el")
}

// driveEditor runs a script in which $PLUGIN is one of the manual's files.
func driveEditor(t *testing.T, script, plugin string) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Files: []string{script},
		Setup: func(env *testscript.Env) error {
			path, err := filepath.Abs("../../docs/editors/" + plugin)
			env.Setenv("PLUGIN", path)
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
	for _, word := range append(lang.Keywords(), "match", "yield") {
		if !strings.Contains(rules, "|"+word+"|") {
			t.Errorf("%s is not a keyword in the grammar", word)
		}
	}
}
