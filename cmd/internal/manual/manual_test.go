package manual

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/stdlib/prelude"
)

// promised is what the language's definition names, by module or type.
var promised = map[string]string{
	"": "print eprint len str int float bool bytes abs min max sum round divmod sorted reversed enumerate zip ord chr copy " +
		"assert error exit sleep migrate checkpoint any set heap list map tuple task by match param type with yield",
	"list":   "push pop insert remove_at extend clear sort reverse index count last map filter",
	"map":    "get remove keys values items clear",
	"str":    "split lines join trim upper lower starts_with ends_with find replace count chars byte bytes",
	"bytes":  "push str hex",
	"set":    "add remove union intersection difference",
	"heap":   "push pop peek",
	"math":   "pi e inf nan max_int min_int sqrt cbrt exp log log2 log10 pow sin cos tan asin acos atan atan2 sinh cosh tanh hypot erf gamma floor ceil gcd is_nan is_inf",
	"random": "seed float int normal choice shuffle",
	"fs":     "read write append lines exists list remove mkdir open",
	"file":   "read_line read write seek close",
	"task":   "self parent send receive cancel progress",
	"time":   "now elapsed format parse",
	"host":   "name peers os arch sharing labelled",
	"json":   "parse decode encode",
	"csv":    "read decode write",
	"re":     "matches find find_all split replace",
	"hash":   "sha256 crc32",
	"os":     "env input run",
	"http":   "get post",
}

func requireEntry(t *testing.T, name string) {
	t.Helper()
	if found := Standard().Lookup(name); len(found) != 1 || found[0].Name != name || found[0].Doc == "" {
		t.Errorf("%s has no entry with a comment", name)
	}
}

func TestEveryPromisedNameHasAnEntry(t *testing.T) {
	for owner, names := range promised {
		for name := range strings.FieldsSeq(names) {
			requireEntry(t, strings.TrimPrefix(owner+"."+name, "."))
		}
	}
	for _, word := range lang.Keywords() {
		requireEntry(t, word)
	}
}

// It finds the names without the parser, so it covers whatever the library gains.
func TestEveryDeclarationHasAnEntry(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^(?:fn|const|type) ([a-zA-Z]\w*)(\.\w+)?`)
	files, _ := fs.Glob(prelude.FS(), "*.gw")
	found := 0
	for _, file := range files {
		text, _ := fs.ReadFile(prelude.FS(), file)
		for _, match := range declaration.FindAllStringSubmatch(string(text), -1) {
			if found++; !strings.HasPrefix(match[2], "._") {
				requireEntry(t, match[1]+match[2])
			}
		}
	}
	if found < 100 {
		t.Errorf("found only %d declarations", found)
	}
}

func TestNear(t *testing.T) {
	for typed, want := range map[string]string{
		"math.sqr": "math.sqrt", "srted": "sorted", "startsWith": "str.starts_with", "length": "len",
		"random.sqrt": "math.sqrt", "maht": "math", "list.psuh": "list.push",
	} {
		if near := Standard().Near(typed); !slices.Contains(near, want) {
			t.Errorf("%s: got %v, want %s", typed, near, want)
		}
	}
	for _, lacking := range []string{"xylophone", "coth", "math.exp2", "erfi"} {
		if near := Standard().Near(lacking); len(near) > 0 {
			t.Errorf("%s: got %v", lacking, near)
		}
	}
}
