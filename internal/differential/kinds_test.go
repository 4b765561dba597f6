package differential

import (
	"maps"
	"slices"
	"strings"
)

// preamble starts every program. Its variable late is set only near the end.
const preamble = `type Rec { n: int, x: float, s: str = "r", xs: [int] = [1, 2, 3], next: Rec? = nil }
type Pt { n: int, x: float }
type Either = Pt | int | str
let total = 0
let budget = 0
let settled = 5
fn digest(x: any) -> int { let text = str(x); return len(text) * 256 +% (if len(text) > 40 { fold(text) } else { small(text) }) }
fn fold(text: str) -> int { print(text); return 1 }
fn small(text: str) -> int { let h = 0; for i in 0..len(text) { h = h *% 33 +% text.byte(i) }; return h }
fn bits(x: float) -> int { return if abs(x) < 1e12 and x != 0 { int(x * 4096) } else { len(str(x)) } }
fn clip(s: str) -> str { return if len(s) > 60 { "clipped" } else { s } }
fn at[T](xs: [T], i: int, otherwise: T) -> T { return if len(xs) == 0 { otherwise } else { xs[i % len(xs)] } }
fn twice(f: fn(int) -> int, n: int) -> int { return f(f(n)) }
fn repeat(f: fn(int) -> int, n: int) -> int { let sum = 0; for i in 0..n & 7 { sum +%= f(i) }; return sum }
fn adder(n: int) -> fn(int) -> int { return fn(x: int) -> int { n +%= 1; return x +% n } }
fn fib(n: int) -> int { return if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
fn dive(n: int, x: float, s: str) -> int { return if n <= 0 { len(s) // (n + 1) } else { dive(n - 1, x + 1, s) + bits(x) } }
fn chain(n: int) -> Rec { let r = Rec(n, 0.5); for i in 0..n { r = Rec(i, 1.5, next=r) }; return r }
fn walk(r: Rec?) -> int { let n = 0; while r != nil and n < 50 { n += 1; r = r.next }; return n }
fn early() -> int { return late }
fn maybe[T](x: T, there: bool) -> T? { return if there { x } else { nil } }
fn erase(x: any) -> any { return x }
fn plus(a: Pt, b: Pt) -> Pt { return Pt(a.n +% b.n, a.x + b.x) }
fn grown(p: Pt, n: int) -> Pt { for i in 0..n & 7 { p = plus(p, Pt(i, 0.5)) }; return p }
fn either(x: Either) -> Either { return x }
fn from(n: int) -> generator[int] { for i in 0..9 { if i != 3 { yield n +% i } }; yield -1 }
`

// A kind is a type that programs use, with templates for its code. In those,
// $name is an expression of that kind or one of the choices, and @name is a
// variable, the same all through the template. One that starts with ! is likely
// to throw.
type kind struct {
	spelling                  string
	leaves, exprs, statements []string
}

// templates splits a list that has " ¦ " or a new line between its items.
func templates(text string) []string {
	var all []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		all = append(all, strings.Split(strings.TrimSpace(line), " ¦ ")...)
	}
	return all
}

var choices = map[string][]string{
	"small":    strings.Fields("0 0 1 1 2 3 (-1) (-2)"),
	"positive": strings.Fields("1 2 3 4 5 7 10 16"),
	"count":    strings.Fields("0 1 2 3 4 5 8 9 17 40 120"),
	"shift":    strings.Fields("0 1 2 3 7 8 31 32 33 62 63 64 65 200"),
	"edge": strings.Fields(`127 128 255 256 4095 4096 4097 65535 65536 1048575 0xfff000 2147483647 2147483648 4294967295
		4294967296 1000000007 6364136223846793005 0x4000000000000000 0xff00ff00ff00ff00 0x7ffffffffffffffe math.max_int math.min_int
		(-1) (-3) (-8) (-128) (-129) (-4096) (-2147483648) (-2147483649) 9007199254740993`),
	"real":    strings.Fields("0.0 1.0 2.0 0.5 0.1 3.25 (-1.0) (-2.5) 1.5 4.0 1e-3 1000.0"),
	"extreme": strings.Fields("(-0.0) math.nan math.inf (-math.inf) 1e308 5e-324 9223372036854775808.0 (-9223372036854775808.0) 4503599627370497.5"),
	"text": {
		`""`, `"a"`, `"b"`, `"ab"`, `"é"`, `"a\u{0}"`, `"日本語"`, `"x😀y"`, `"1234567"`, `"12345678"`, `"123456789"`, `"12345678a"`,
		`"sixteen bytes ok"`, `"seventeen bytes .."`, `"a rather longer text, with ñ in the middle"`,
	},
	"compare": strings.Fields("== != < <= > >="),
	"arith":   strings.Fields("+% -% *% +% -% & | ^"),
	"checked": strings.Fields("+ - * + -"),
	"divide":  strings.Fields("// %"),
	"slide":   strings.Fields("<< >> >>>"),
	"flop":    strings.Fields("+ - * / + - *"),
}

var allKinds = slices.Sorted(maps.Keys(kinds))

var kinds = map[string]kind{
	"int": {"int", templates(`$small ¦ $positive ¦ $count ¦ $edge`), templates(`
		($int $arith $int) ¦ ($int $arith $int) ¦ ($int $arith $int) ¦ ($int $arith $int) ¦ ($int $arith $edge) ¦ ($edge $arith $int)
		($int $arith $positive) ¦ (0 -% $int) ¦ (~$int) ¦ abs($int | 1) ¦ min($int, $int) ¦ max($int, $int) ¦ settled ¦ total
		($int $divide $positive) ¦ ($int $divide $edge) ¦ ($int $divide ($int | 1)) ¦ !($int $divide $int) ¦ ($int $divide settled)
		($int $slide $shift) ¦ ($int $slide ($int & 127)) ¦ ($int $slide ($int & 63)) ¦ !($int $slide $int)
		(($int & 4095) $checked ($int % 1000)) ¦ (($int >> 33) $checked ($int >> 33)) ¦ (($int >> 8) $checked $small) ¦ (-($int | 1))
		!($int $checked $int) ¦ !($int $checked $small) ¦ !($edge $checked $int) ¦ !(($int & $edge) $checked $edge) ¦ !(-$int) ¦ !abs($int)
		(($int % 15 - 7) ** $positive) ¦ !($int ** $positive) ¦ !($int ** ($int % 5 - 1)) ¦ (if $bool { $int } else { $int }) ¦ (if @int < $int { @int + 1 } else { @int })
		bits($float) ¦ !int($float) ¦ !round($float) ¦ !math.floor($float) ¦ !math.ceil($float) ¦ !early()
		random.int(0, $positive) ¦ fib($int & 7) ¦ !dive(($int & 255) - 1, $float, $str)
		int(str($int & $edge)) ¦ len(@str) ¦ !@str.byte($small) ¦ @str.find($str) ¦ len(@ints) ¦ at(@ints, $int, 0) ¦ !@ints[$small] ¦ !@ints[$int & 7] ¦ !sum(@ints)
		!@ints.pop() ¦ @ints.index($int) ¦ !@bytes[$int & 3] ¦ len(@bytes) ¦ !@grid[$small][$int & 3]
		@rec.n ¦ @rec.n ¦ !@rec.xs[$small] ¦ !@rec.next.n ¦ !@link.n ¦ walk(@link) ¦ !@recs[$small].n
		@table.get($int & 15, $int) ¦ !@table[$int & 7] ¦ len(@table) ¦ @words.get($str, $int) ¦ !@words[$str] ¦ len(@cells) ¦ len(@set)
		(@option ?? $int) ¦ !(@option as int) ¦ !(@any as int) ¦ !len(@any) ¦ @pair.0 ¦ @key.1 ¦ !@queue.pop().0
		@pt.n ¦ $pt.n ¦ (@items.next() ?? $int) ¦ sum(k & 255 for k in $ints) ¦ !@ints[-1] ¦ !@ints[-($int & 3)]
		(match @either { Pt(0, _) => $int, Pt(k, _) => k, int(k) if $bool => k, 1..9 => 1, _ => $int }) ¦ (if @either is int { @either } else { 0 })
		@fn($int) ¦ twice($fn, $int) ¦ repeat($fn, $int)`), templates(`
		@int = $int ¦ @int = $int ¦ @int $arith= $int ¦ @int +%= $int ¦ @int += 1 ¦ @int, total = total, @int +% $int
		!@int $checked= $int ¦ !if $bool { @int $checked= $int }
		if $bool { @int += $positive } ¦ if $int < @int { @int = $int } ¦ !random.seed($int)`)},

	"float": {"float", templates(`$real ¦ $real ¦ $real ¦ $extreme`), templates(`
		($float $flop $float) ¦ ($float $flop $float) ¦ ($float $flop $float) ¦ ($float $flop $real) ¦ ($extreme $flop $float)
		($float $divide $float) ¦ (-$float) ¦ abs($float) ¦ min($float, $float) ¦ max($float, $float) ¦ math.sqrt($float)
		float($int) ¦ ($int / $int) ¦ ($float * $int) ¦ math.sin($float) ¦ math.atan2($float, $float) ¦ random.float()
		(if $bool { $float } else { $float }) ¦ at(@floats, $int, 0.5) ¦ !@floats[$small] ¦ @rec.x ¦ @pair.1 ¦ @pt.x
		@cells.get($key, $float) ¦ !(@any as float)`), templates(`
		@float = $float ¦ @float $flop= $float ¦ @float += $float ¦ if not abs(@float) < 1e9 { @float = $real }`)},

	"bool": {"bool", templates(`true ¦ false ¦ (total & 1 == 0)`), templates(`
		($int $compare $int) ¦ ($int $compare $int) ¦ ($int & 3 == 0) ¦ ($int $compare $edge) ¦ ($float $compare $float) ¦ (@float $compare $extreme)
		($bool and $bool) ¦ ($bool or $bool) ¦ (not $bool) ¦ ($bool == $bool) ¦ (@str $compare $str) ¦ (@str $compare $text) ¦ ($str in @str)
		(@pair $compare $pair) ¦ (@key $compare $key) ¦ (@ints $compare $ints) ¦ (@rec == $rec) ¦ (@link == nil) ¦ (@option == $option)
		$str.starts_with($str) ¦ $str.ends_with($text) ¦ $str.isalpha() ¦ (chr($int & 255) in $text) ¦ (chr($int & 127) $compare $str)
		(@any is int) ¦ (@any is str) ¦ (@any is [int]) ¦ (@any is Rec?) ¦ (@any == $any) ¦ (@fn == $fn)
		($int $compare $int $compare $int) ¦ any(k > $int for k in $ints) ¦ (@pt == $pt) ¦ (@either is Pt)
		($int in @ints) ¦ (($int & 15) in @table) ¦ ($str in @words) ¦ ($key in @cells) ¦ (($int & 15) in @set)`), templates(`
		@bool = $bool ¦ @bool = not @bool`)},

	"str": {"str", templates(`$text`), templates(`
		($str + $str) ¦ ($str + $text + $str) ¦ str($int) ¦ str($float) ¦ f"{@int}:{@str}" ¦ f"{@float:.2f}" ¦ ($text * ($int & 3))
		!$str[$int & 7] ¦ !$str[$int & 3:$int & 15] ¦ !$str[$small:] ¦ $str[:$int & 64] ¦ "abcdefghijklmnopqrstuvwxyz"[$int & 7:$int & 31]
		$str.upper() ¦ chr($int & 127).lower() ¦ $str.trim() ¦ $text.join([$str, $str]) ¦ chr(97 + ($int & 3)) ¦ min($str, $str) ¦ (if $bool { $str } else { $str })
		at(@strs, $int, "") ¦ clip(",".join(@strs)) ¦ @rec.s ¦ @key.0 ¦ !(@any as str)`), templates(`
		@str = clip($str) ¦ @str += $text; if len(@str) > 400 { @str = $text } ¦ @str += clip($str); if len(@str) > 90 { @str = "" }
		if true { let old = @str; @str += "+"; total +%= digest(old + "-") + digest(@str); @str = clip(@str) }`)},

	"bytes": {"bytes", templates(`bytes(9) ¦ $text.bytes()`), templates(`$str.bytes() ¦ $bytes[$int & 3:] ¦ bytes($int & 15)`), templates(`
		@bytes = $bytes ¦ @bytes.push($int & 255) ¦ !@bytes.push($int) ¦ !@bytes[$int & 3] = $int & 511
		if len(@bytes) > 2 { @bytes[2] = $int & 255; total +%= @bytes[2] }`)},

	"ints": {"[int]", templates(`[3, 1, 4, 1, 5, 9, 2, 6] ¦ [$int, $int, $int, $int] ¦ ([$int] * $count)`), templates(`
		[$int, $int] ¦ $ints[$int & 3:] ¦ ($ints + $ints)[:30] ¦ [k *% $int for k in 0..$positive] ¦ [k for k in $ints if k & 1 == 0]
		sorted($ints) ¦ sorted($ints, key=$fn) ¦ reversed($ints) ¦ $ints.map($fn) ¦ copy($ints) ¦ @rec.xs ¦ at(@grid, $int, [0])
		$ints[::-1] ¦ $ints[-2:] ¦ $ints[$int & 3::$positive] ¦ [k for k in $items]
		@table.keys() ¦ @words.values() ¦ !(@any as [int])`), templates(`
		@ints = $ints ¦ if len(@ints) < 70 { @ints.push($int) } ¦ if len(@ints) < 200 { @ints.push($int); @ints.push($int) }
		if len(@ints) > 3 { total +%= @ints.pop() } ¦ if len(@ints) > 3 { total +%= @ints.remove_at(0) } ¦ !total +%= @ints.remove_at($small)
		if len(@ints) < 70 { @ints.insert(0, $int) } ¦ if len(@ints) < 70 { @ints.extend($ints) } ¦ !@ints.clear()
		if len(@ints) > 0 { @ints[$int % len(@ints)] $arith= $int } ¦ !@ints[$small] = $int ¦ !$ints[0] = $int; total +%= @ints[0]
		@ints.sort() ¦ @ints.reverse() ¦ random.shuffle(@ints)`)},

	"flags": {"[bool]", templates(`[true, $bool, false, $bool] ¦ ([$bool] * $count)`), templates(`
		[k & 1 == 0 for k in $ints] ¦ ($flags + $flags)[$int & 3:30] ¦ sorted($flags) ¦ copy($flags)`), templates(`
		@flags = $flags ¦ if len(@flags) < 70 { @flags.push($bool) } ¦ if len(@flags) > 2 and @flags.pop() { total +%= 1 } ¦ !@flags[$int & 3] = $bool
		if len(@flags) > 2 { @flags[1] = not @flags.remove_at(0) } ¦ if len(@flags) < 70 { @flags.insert(0, $bool) }
		if at(@flags, $int, false) { total +%= @flags.count(true) } ¦ !erase(@flags)[$small] = $bool`)},

	"floats": {"[float]", templates(`[$float, $float, $float, $real] ¦ ([$real] * $count)`), templates(`
		[$float, $float] ¦ [k * $float for k in $floats] ¦ sorted($floats) ¦ @cells.values()`), templates(`
		@floats = $floats ¦ if len(@floats) < 50 { @floats.push($float) } ¦ if len(@floats) > 2 { @floats[1] $flop= @floats.pop() }
		!@floats[$int & 3] = $float ¦ if len(@floats) > 2 { total +%= bits(@floats.remove_at(0)) }`)},

	"strs": {"[str]", templates(`[$text, $text, $text]`), templates(`
		clip($str).chars() ¦ clip($str).split("a") ¦ sorted($strs) ¦ @words.keys()`), templates(`
		@strs = $strs ¦ if len(@strs) < 40 { @strs.push(clip($str)) } ¦ !@strs[$small] = clip($str) ¦ @strs.sort(reverse=true)
		if len(@strs) > 1 { @strs[0] = clip(@strs[0] + @strs.pop()) }`)},

	"grid": {"[[int]]", templates(`[[k, 1, 2, 3] for k in 0..4] ¦ ([$ints] * 3)`), templates(`[$ints, $ints] ¦ copy($grid)`), templates(`
		@grid = $grid ¦ if len(@grid) < 9 { @grid.push($ints) } ¦ @grid[$int & 1] = $ints ¦ !@grid[$int & 1][$int & 3] +%= $int
		@grid[0] = [$int] * 3000; @grid[0] = @grid[0][2995:]`)},

	"rec": {"Rec", templates(`Rec($int, $float) ¦ chain($positive)`), templates(`
		Rec($int, $float, clip($str), $ints, $link) ¦ Rec($int, $float) ¦ ($link ?? $rec) ¦ copy($rec) ¦ at(@recs, $int, $rec) ¦ !(@any as Rec)`), templates(`
		@rec = $rec ¦ @rec.n $arith= $int ¦ $rec.n = $int; total +%= @rec.n ¦ @rec.x $flop= $float ¦ @rec.s = clip($str) ¦ @rec.xs = $ints
		@rec.next = $link ¦ @rec = @rec.next ?? @rec ¦ total +%= walk(chain($count * 4)) +% @rec.n`)},

	"pt": {"Pt", templates(`Pt($int, $float)`), templates(`plus($pt, $pt) ¦ plus(@pt, @pt) ¦ grown($pt, $int) ¦ (if $bool { $pt } else { $pt })`), templates(`
		@pt = $pt ¦ @pt = $pt ¦ @pt = plus(@pt, $pt) ¦ if $bool { @pt = Pt(@pt.n +% 1, $float) } ¦ total +%= @pt.n ¦ !$pt.n = $int`)},

	"either": {"Either", templates(`either($int) ¦ either($text)`), templates(`either($pt) ¦ either($int)`), templates(`
		@either = $either ¦ @either = $pt ¦ match @either { Pt(k, _) => total +%= k, str(s) => total +%= len(s), _ => {} }`)},

	"items": {"generator[int]", templates(`from($int)`), templates(`(k *% $positive for k in $ints[:20]) ¦ (k for k in from($int) if k & 1 == 0) ¦ copy($items)`), templates(`
		@items = $items ¦ total +%= @items.next() ?? 7 ¦ for k in @items { total +%= k; if k & 3 == 0 { break } }`)},

	"link": {"Rec?", templates(`maybe($rec, true) ¦ maybe($rec, false)`), templates(`maybe($rec, $bool) ¦ $rec.next`), templates(`
		@link = $link ¦ @link = nil ¦ @link = Rec($int, $float, next=@link); if walk(@link) > 9 { @link = nil }
		if @link != nil { @link = @link.next } ¦ !@link.n +%= $int`)},

	"recs": {"[Rec]", templates(`[$rec, $rec] ¦ [Rec(k, 0.5) for k in 0..6]`), templates(`sorted($recs, key=fn(r) => r.n) ¦ ([$rec] * 3)`), templates(`
		@recs = $recs ¦ if len(@recs) < 20 { @recs.push($rec) } ¦ @recs[$int & 1] = $rec ¦ @recs[$int & 1].n +%= $int`)},

	"option": {"int?", templates(`maybe($int, true) ¦ maybe(0, false)`), templates(`maybe($int, $bool) ¦ @table.get($int & 15) ¦ @words.get($str)`), templates(`
		@option = $option ¦ @option = $int ¦ @option = nil ¦ if @option != nil { total +%= @option }`)},

	"any": {"any", templates(`erase($int) ¦ erase($text)`), templates(`
		erase($int) ¦ erase($float) ¦ erase($bool) ¦ erase(clip($str)) ¦ erase($ints) ¦ erase($link) ¦ erase($option) ¦ erase($pair)
		erase($table) ¦ !@any[$small]`), templates(`
		@any = $any ¦ @any = $int ¦ @any = $ints ¦ if @any is int { total +%= @any as int } ¦ !@any[$small] = $int`)},

	"pair": {"(int, float)", templates(`($int, $float)`), templates(`($int, $float) ¦ max($pair, $pair) ¦ !@queue.peek()`), templates(`
		@pair = $pair ¦ @pair = (@pair.0 +% $int, @pair.1) ¦ @int, @float = $pair`)},

	"key": {"(str, int)", templates(`($text, $small)`), templates(`(clip($str), $int & 3) ¦ min($key, $key)`), templates(`@key = $key`)},

	"table": {"{int: int}", templates(`{1: 2, 3: $int} ¦ {k: k for k in 0..$count}`), templates(`copy($table) ¦ {k & 15: $int for k in $ints}`), templates(`
		@table = $table ¦ @table[$int & 15] = $int ¦ if len(@table) < 90 { @table[$int] = $int } ¦ !@table[$int & 3] +%= $int ¦ !@table.clear()
		@table[@int & 31] = @table.get(@int & 31, 0) + 1 ¦ if (@int & 15) in @table { @table.remove(@int & 15) } ¦ !@table.remove($int & 7)
		for k in @table.keys() { if k % $positive == 1 { @table.remove(k) } } ¦ for k in @table { @table[k] +%= $int }`)},

	"words": {"{str: int}", templates(`{$text: 1} ¦ {str(k): k for k in 0..$count}`), templates(`copy($words) ¦ {k: len(k) for k in $strs}`), templates(`
		@words = $words ¦ if len(@words) < 90 { @words[clip($str)] = $int } ¦ @words[$text] = $int ¦ !@words[$str] += 1 ¦ !@words.remove($text)
		if @str in @words { @words.remove(@str) } else if len(@words) < 90 { @words[@str] = 1 }`)},

	"cells": {"{(str, int): float}", templates(`{$key: $float}`), templates(`copy($cells) ¦ {($text, k): $float for k in 0..$positive}`), templates(`
		@cells = $cells ¦ if len(@cells) < 90 { @cells[$key] = $float } ¦ !@cells[$key] += $float ¦ if @key in @cells { @cells.remove(@key) }`)},

	"set": {"set[int]", templates(`set([1, 2, $int]) ¦ ({$int, $int & 3})`), templates(`
		set($ints) ¦ $set.intersection($set) ¦ ($set | $set) ¦ ($set & $set) ¦ ($set - $set) ¦ ($set ^ {$int & 31}) ¦ ({k & 15 for k in $ints})`), templates(`
		@set |= {$int & 31, 3} ¦ @set -= $set ¦ @set &= $set ¦ @set ^= {$int & 7} ¦ if @set <= $set { total +%= 1 }
		@set = $set ¦ @set.add($int & 31) ¦ !@set.remove($int & 3)`)},

	"queue": {"heap[(int, float)]", templates(`heap([$pair, $pair])`), templates(`heap([(k, $float) for k in $ints])`), templates(`
		if len(@queue) < 50 { @queue.push($pair) } ¦ if len(@queue) > 0 { total +%= @queue.pop().0 }`)},

	"fn": {"fn(int) -> int", templates(`adder($int) ¦ (fn(k: int) => k $arith $positive)`), templates(`
		(fn(k: int) => k $arith $int) ¦ (fn(k: int) => if k & 1 == 0 { $int } else { k }) ¦ (fn(k: int) -> int { @int +%= k; return $int })
		(if $bool { $fn } else { $fn })`), templates(`
		@fn = adder($int) ¦ @fn = fn(k: int) => k *% $positive ¦ total +%= @fn($int) ¦ total +%= repeat($fn, $int)`)},
}
