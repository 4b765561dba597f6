package lang_test

import (
	"strings"
	"testing"
)

func TestNoHintNamesAFunctionThatComputesSomethingElse(t *testing.T) {
	for owner, names := range map[string]string{
		"":        "uint unzip fsum remove join split replace find size",
		"math.":   "digamma gammaln logb erfi erfinv exp2 exp10 expit cot coth sech sinc rsqrt sign float",
		"stats.":  "pstdev pvariance covariance gmean hmean quartile quantiles median_low autocorrelation",
		"hash.":   "sha1 sha224 sha512 crc16 crc32c crc64",
		"random.": "uint",
		"re.":     "rsplit rfind",
		"fs.":     "rmdir read_lines is_file stat",
		"time.":   "pause",
		`"a".`:    "ltrim rtrim trim_end",
		"[1].":    "rindex invert reserve expand sqrt sorted reversed",
	} {
		for name := range strings.FieldsSeq(names) {
			if err := check(owner + name + "(1)"); err == nil || strings.Contains(err.Error(), "did you mean") {
				t.Errorf("%s%s gave %v", owner, name, err)
			}
		}
	}
}

func TestASlipInALibraryNameIsPutRight(t *testing.T) {
	for typed, want := range map[string]string{
		"math.isnan": "is_nan", "math.sqtr": "sqrt", "math.gama": "gamma", "stats.stddev": "stdev", "stats.varience": "variance",
		"pritn": "print", "prnt": "print", "sortedd": "sorted", `"a".startsWith`: "starts_with", "[1].psuh": "push",
	} {
		if err := check(typed + "(1)"); err == nil || !strings.Contains(err.Error(), "did you mean `"+want+"`?") {
			t.Errorf("%s gave %v", typed, err)
		}
	}
}
