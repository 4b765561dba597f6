package bytecode

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// The numbers are part of the file formats, so the manual must have them right.
func TestManualListsEveryOperation(t *testing.T) {
	page, err := os.ReadFile("../../../docs/bytecode.md")
	if err != nil {
		t.Fatal(err)
	}
	for op := range NumOps {
		if row := fmt.Sprintf("| %d | `%v` |", op, Op(op)); !strings.Contains(string(page), row) {
			t.Errorf("docs/bytecode.md has no row that starts %q", row)
		}
	}
}
