// Package stdlib holds the Go functions behind Godwit's built-ins and modules.
// The prelude declares them, and gives them the names that programs use.
//
// The package does no I/O of its own. It reaches the host through a [World]
// and its [Files], or leaves the task waiting on a [Request].
//
// Embedders may rely on [Files], [System], the types that those use, and [ErrDenied].
// The rest is exported for Godwit's other folders, and is no promise.
package stdlib

import (
	"slices"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
	"github.com/godwit-vm/godwit/vm"
)

// Funcs returns every function of the library, in a new slice.
//
// Saved programs ask for these by name and signature, so neither may change.
func Funcs() []vm.Func {
	return slices.Concat(
		coreFuncs(),
		arrayFuncs(),
		linalgFuncs(),
		arrayFileFuncs(),
		registered,
	)
}

func coreFuncs() []vm.Func {
	return []vm.Func{
		vm.UnaryFunc("math.cbrt", fmath.Cbrt),
		vm.UnaryFunc("math.exp", fmath.Exp),
		vm.UnaryFunc("math.log", fmath.Log),
		vm.UnaryFunc("math.log2", fmath.Log2),
		vm.UnaryFunc("math.log10", fmath.Log10),
		vm.UnaryFunc("math.sin", fmath.Sin),
		vm.UnaryFunc("math.cos", fmath.Cos),
		vm.UnaryFunc("math.tan", fmath.Tan),
		vm.UnaryFunc("math.asin", fmath.Asin),
		vm.UnaryFunc("math.acos", fmath.Acos),
		vm.UnaryFunc("math.atan", fmath.Atan),
		vm.UnaryFunc("math.sinh", fmath.Sinh),
		vm.UnaryFunc("math.cosh", fmath.Cosh),
		vm.UnaryFunc("math.tanh", fmath.Tanh),
		vm.UnaryFunc("math.erf", fmath.Erf),
		vm.UnaryFunc("math.gamma", fmath.Gamma),
		vm.UnaryFunc("math.log1p", fmath.Log1p),
		vm.UnaryFunc("math.expm1", fmath.Expm1),
		vm.UnaryFunc("math.asinh", fmath.Asinh),
		vm.UnaryFunc("math.acosh", fmath.Acosh),
		vm.UnaryFunc("math.atanh", fmath.Atanh),
		vm.UnaryFunc("math.erfc", fmath.Erfc),
		vm.UnaryFunc("math.lgamma", fmath.Lgamma),
		vm.BinaryFunc("math.pow", fmath.Pow),
		vm.BinaryFunc("math.atan2", fmath.Atan2),
		vm.BinaryFunc("math.hypot", fmath.Hypot),

		pure("round", "fn(float, int) -> float", round),
		pure("parse.int", "fn(str) -> int", parseInt),
		pure("parse.float", "fn(str) -> float", parseFloat),
		pure("format.int", "fn(int, str) -> str", formatInt),
		pure("format.float", "fn(float, str) -> str", formatFloat),
		pure("format.str", "fn(str, str) -> str", formatStr),
		pure("ord", "fn(str) -> int", ord),
		pure("chr", "fn(int) -> str", chr),

		pure("str.split", "fn(str, str) -> [str]", strSplit),
		pure("str.words", "fn(str) -> [str]", strWords),
		pure("str.lines", "fn(str) -> [str]", strLines),
		pure("str.chars", "fn(str) -> [str]", strChars),
		pure("str.join", "fn(str, [str]) -> str", strJoin),
		pure("str.trim", "fn(str) -> str", strTrim),
		pure("str.upper", "fn(str) -> str", strUpper),
		pure("str.lower", "fn(str) -> str", strLower),
		pure("str.starts_with", "fn(str, str) -> bool", strStartsWith),
		pure("str.ends_with", "fn(str, str) -> bool", strEndsWith),
		pure("str.contains", "fn(str, str) -> bool", strContains),
		pure("str.find", "fn(str, str) -> int", strFind),
		pure("str.count", "fn(str, str) -> int", strCount),
		pure("str.replace", "fn(str, str, str) -> str", strReplace),
		pure("str.bytes", "fn(str) -> bytes", strBytes),
		pure("str.class", "fn(int) -> int", charClass),
		pure("str.base64", "fn(str) -> str", base64Encode),
		pure("bytes.base64", "fn(bytes) -> str", base64Encode),
		pure("parse.base64", "fn(str) -> bytes", base64Decode),
		pure("math.float_bits", "fn(float, int) -> int", floatBits),
		pure("math.float_of_bits", "fn(int, int) -> float", floatOfBits),
		pure("any.type", "fn(any) -> str", anyType),
		pure("any.shape", "fn(any) -> int", anyShape),
		pure("any.items", "fn(any) -> [any]", anyItems),
		pure("bytes.str", "fn(bytes) -> str", bytesStr),
		pure("bytes.hex", "fn(bytes) -> str", bytesHex),

		worldly("print", "fn(str)", printTo(World.Print)),
		worldly("eprint", "fn(str)", printTo(World.Eprint)),
		worldly("time.now", "fn() -> float", timeNow),
		worldly("time.elapsed", "fn() -> float", timeElapsed),
		worldly("host.name", "fn() -> str", hostFact(World.HostName)),
		worldly("host.os", "fn() -> str", hostFact(World.OS)),
		worldly("host.arch", "fn() -> str", hostFact(World.Arch)),
		worldly("host.peers", "fn() -> [str]", hostPeers),
		worldly("host.sharing", "fn(str) -> str", findHost("shares", "--share NAME=DIR", Finder.Sharing)),
		worldly("host.labelled", "fn(str) -> str", findHost("is labelled", "--label LABEL", Finder.Labelled)),

		onFile("fs.open", "fn(str, bool) -> int", "open", fsOpen),
		onFile("fs.create", "fn(str)", "create", fsCreate),
		onFile("fs.append", "fn(str, str)", "append to", fsAppend),
		onFile("fs.append_bytes", "fn(str, bytes)", "append to", fsAppend),
		onFile("fs.close", "fn(str)", "write", fsClose),
		onFile("fs.flush", "fn(str)", "write", fsFlush),
		onFile("fs.stat", "fn(str) -> (int, bool)", "look at", fsStat),
		onFile("fs.exists", "fn(str) -> bool", "look for", fsExists),
		onFile("fs.list", "fn(str) -> [str]", "list", fsList),
		onFile("fs.glob", "fn(str) -> [str]", "search for", fsGlob),
		onFile("fs.glob_step", "fn(str, str, int) -> [(str, int)]", "search for", fsGlobStep),
		onFile("fs.remove", "fn(str)", "remove", fsRemove),
		onFile("fs.rename", "fn(str, str)", "rename", fsRename),
		onFile("fs.mkdir", "fn(str)", "make the folder", fsMkdir),
		onFile("file.read_line", "fn(_) -> str?", "read", fileReadLine),
		onFile("file.read", "fn(_, int) -> str", "read", fileRead),
		onFile("file.read_bytes", "fn(_, int) -> bytes", "read", fileReadBytes),
		onFile("file.write", "fn(_, str)", "write", fileWrite),
		onFile("file.write_bytes", "fn(_, bytes)", "write", fileWrite),
		onFile("file.write_part", "fn(_, str, int, int)", "write", fileWritePart),
		onFile("file.write_part", "fn(_, bytes, int, int)", "write", fileWritePart),

		onFile("csv.open", "fn(str, str, int, str) -> _", "read", csvOpen),
		onFile("csv.open", "fn(str, str, int, str, str?) -> _", "read", csvOpenWithComment),
		onFile("csv.next", "fn(_) -> _", "read", csvNext),
		pure("table.names", "fn(_) -> [str]", tableNamesOf),
		pure("table.spell", "fn(_, [str], str, int, int) -> str", tableSpell),

		pure("json.decode", "fn(str, [any], {str: any}) -> _", jsonDecode),
		pure("json.encode", "fn(any, int) -> str", jsonEncode),
		onPattern("re.matches", "fn(str, str) -> bool", reMatches),
		onPattern("re.find", "fn(str, str) -> str?", reFind),
		onPattern("re.find_all", "fn(str, str) -> [str]", reFindAll),
		onPattern("re.groups", "fn(str, str) -> [str]?", reGroups),
		onPattern("re.all_groups", "fn(str, str) -> [[str]]", reAllGroups),
		onPattern("re.bounds", "fn(str, str) -> [int]", reBounds),
		onPattern("re.split", "fn(str, str) -> [str]", reSplit),
		onPattern("re.replace", "fn(str, str, str) -> str", reReplace),
		pure("hash.sha256", "fn(str) -> str", hashSHA256),
		pure("hash.sha256_bytes", "fn(bytes) -> str", hashSHA256),
		pure("hash.crc32", "fn(str) -> int", hashCRC32),
		pure("hash.crc32_bytes", "fn(bytes) -> int", hashCRC32),
		pure("time.format", "fn(float, str, str) -> str", timeFormat),
		pure("time.parse", "fn(str, str, str) -> float", timeParse),

		pure(envName, "fn(str) -> str?", waitForHost),
		pure(inputName, "fn() -> str?", waitForHost),
		pure(runName, "fn([str], str, float) -> _", waitForHost),
		{Name: fetchName, Signature: "fn(str, str, bytes, {str: str}, float, _) -> bytes", Call: waitForHost},

		worldly(sleepName, "fn(float)", sleep),
		pure(exitName, "fn(int)", waitForHost),
		pure(migrateName, "fn(str)", waitForHost),
		pure(checkpointName, "fn()", waitForHost),

		{Name: spawnName, Signature: "fn(_) -> _", Call: waitForHost},
		{Name: spawnName, Signature: "fn(_, str, str, _, {str: int}, float) -> _", Call: waitForHost},
		{Name: spawnName, Signature: "fn(_, str, str, _, {str: int}, float, bool) -> _", Call: waitForHost},
		pure(finishName, "fn()", waitForHost),
		pure(awaitName, "fn(_) -> _", waitForHost),
		pure(awaitName, "fn(_)", waitForHost),
		pure(selfName, "fn() -> task", waitForHost),
		pure(parentName, "fn() -> task", waitForHost),
		pure(sendName, "fn(task, str, any)", waitForHost),
		worldly(receiveName, "fn(str, float) -> any", receive),
		pure(cancelName, "fn(task)", waitForHost),
		pure(progressName, "fn(float, float)", waitForHost),
		pure(reportName, "fn(float)", waitForHost),
	}
}

// pure describes a function that changes none of its arguments.
func pure(name, signature string, call func(*vm.Call)) vm.Func {
	return vm.Func{Name: name, Signature: signature, Pure: true, Library: true, Call: call}
}

// threw throws err, if there is one, as an error of kind value.
func threw(c *vm.Call, err error) bool {
	if err != nil {
		c.Throw("value", "%v", err)
	}
	return err != nil
}
