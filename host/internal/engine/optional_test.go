package engine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host"
)

// No test of this package may import stdlib/plot.
func TestAProgramThatDrawsIsRefusedWithoutThePlotPackage(t *testing.T) {
	runtime := new(host.Runtime)
	_, err := runtime.Compile(`plot.line([1, 2]).save("a.svg")`)
	if !errors.Is(err, host.ErrCannotLoad) || !strings.Contains(err.Error(), `import _ "github.com/godwit-vm/godwit/stdlib/plot"`) {
		t.Errorf("got %v", err)
	}
	if _, err := runtime.Compile(`return plot.line([1, 2])`); err != nil {
		t.Errorf("a figure that is not drawn needs the package: %v", err)
	}
}
