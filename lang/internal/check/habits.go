package check

// This file says what to write in place of the names that other languages have.

var foreignNames = map[string]string{
	"True": "write `true`", "False": "write `false`",
	"None": "write `nil`", "null": "write `nil`", "NULL": "write `nil`", "undefined": "write `nil`",
	"range":      "write a range as 0..n, 1..=n or n..0 by -1",
	"pass":       "an empty block is just { }",
	"self":       "a method takes it as its first parameter: fn Point.length(self)",
	"this":       "a method takes `self` as its first parameter: fn Point.length(self)",
	"_":          "`_` throws a value away, and cannot be read: give the value a name",
	"append":     "write xs.push(x)",
	"make":       "write [0] * n for a list, or let m: {str: int} = {} for a map",
	"list":       "write [x for x in things], or let xs: [int] = []",
	"dict":       "write let m: {str: int} = {}",
	"tuple":      "write (a, b)",
	"string":     "write str(x)",
	"repr":       `write f"{x!r}"`,
	"format":     `write f"{x:.2f}"`,
	"hex":        `write f"{n:x}"`,
	"bin":        `write f"{n:b}"`,
	"pow":        "write x ** y",
	"map":        "write xs.map(f)",
	"filter":     "write xs.filter(f)",
	"all":        "write `false not in [… for x in xs]`, or a loop",
	"isinstance": "write `x is int`",
	"delete":     "write m.remove(k)",
	"panic":      `write throw "message"`,
	"println":    "write print(…)", "printf": `write print(f"…")`, "fmt": `write print(f"…")`, "console": "write print(…)",
	"Exception": `write error("message", kind="mine")`, "ValueError": `write error("message", kind="value")`,
	"heapq":    "write heap(xs), which has push, pop and peek",
	"sys":      "a program's inputs are its params, as in `param n = 10`, and exit(code) ends it",
	"__name__": "top-level statements simply run, so call main() directly",
}

var foreignTypes = map[string]string{
	"string": "write str", "String": "write str", "char": "a character is a str", "rune": "a character is a str",
	"int64": "write int", "int32": "write int", "i64": "write int", "i32": "write int", "uint": "write int", "uint64": "write int",
	"long": "write int", "byte": "write int, or bytes for many",
	"float64": "write float", "float32": "write float", "f64": "write float", "double": "write float", "boolean": "write bool",
	"list": "a list's type is written [int]", "List": "a list's type is written [int]",
	"dict": "a map's type is written {str: int}", "Dict": "a map's type is written {str: int}", "map": "a map's type is written {str: int}",
	"tuple": "a tuple's type is written (int, str)", "Tuple": "a tuple's type is written (int, str)",
	"Optional": "an optional type is written int?", "Callable": "a function's type is written fn(int) -> int",
	"Any": "write any", "object": "write any",
	"None": "a function without a result has no `->`", "void": "a function without a result has no `->`",
}

// foreignMembers is keyed by a type's or module's name in the library, a dot, and the member.
var foreignMembers = map[string]string{
	"list.append": "write xs.push(x)", "list.add": "write xs.push(x)",
	"list.remove":   "write xs.remove_at(xs.index(x))",
	"list.contains": "write `x in xs`", "list.includes": "write `x in xs`",
	"list.join":    `the separator goes first: ", ".join(xs)`,
	"list.copy":    "write xs[:], or copy(xs) for a deep copy",
	"list.popleft": "write xs.remove_at(0), which is cheap",
	"list.sum":     "write sum(xs)", "list.min": "write min(xs)", "list.max": "write max(xs)",
	"map.pop": "write m.remove(k), which gives the value", "map.delete": "write m.remove(k)",
	"map.has": "write `k in m`", "map.contains": "write `k in m`", "map.has_key": "write `k in m`",
	"map.setdefault": "write if k not in m { m[k] = v }",
	"map.update":     "write for (k, v) in other.items() { m[k] = v }",
	"map.copy":       "write {k: v for (k, v) in m.items()}, or copy(m) for a deep copy",
	"str.strip":      "write s.trim()", "str.splitlines": "write s.lines()", "str.index": "write s.find(part)",
	"str.encode": "write s.bytes()", "bytes.decode": "write b.str()", "bytes.append": "write b.push(n)",
	"str.format":  `write an f-string: f"{x:.2f}"`,
	"str.isdigit": `for one character, write "0" <= ch and ch <= "9"`,
	"set.discard": "write if x in s { s.remove(x) }", "set.contains": "write `x in s`",
	"random.random": "write random.float()", "random.randint": "write random.int(lo, hi), which leaves hi out",
	"random.randrange": "write random.int(lo, hi)", "random.gauss": "write random.normal(mean, sd)",
	"random.uniform": "write lo + (hi - lo) * random.float()",
	"time.time":      "write time.now()", "time.sleep": "write sleep(seconds)", "time.perf_counter": "write time.elapsed()",
	"math.fabs": "write abs(x)", "math.abs": "write abs(x)", "math.min": "write min(a, b)", "math.max": "write max(a, b)",
	"math.round": "write round(x)",
}

// inPlace are methods that people expect a result from.
var inPlace = map[string]string{
	"sort":    "it sorts in place; sorted(xs) gives a new list",
	"reverse": "it reverses in place; reversed(xs) gives a new list",
	"push":    "it changes the list in place; xs + [x] gives a new one",
	"extend":  "it changes the list in place; xs + ys gives a new one",
	"shuffle": "it shuffles in place",
}
