"""Reads the lines of a file of cases, each with what Godwit printed, and reports where NumPy differs."""
import json
import math
import re
import sys
import warnings

import numpy as np
import scipy

warnings.simplefilter("ignore")
WORDS = {"true": True, "false": False, "nil": None, "nan": math.nan, "inf": math.inf}


def printed(text):
    def array(items, shape=None):
        return np.array(items) if shape is None else np.zeros(shape)

    def number(found):
        return f"complex({found[0]!r})"

    part = r"(?:nan|inf|[\d.]+(?:e[-+]\d+)?)"
    return eval(re.sub(rf"\(-?{part}[-+]{part}j\)|-?{part}j", number, text), {**WORDS, "array": array})


def difference(got, want, tolerance):
    if isinstance(want, (tuple, list)) and isinstance(got, (tuple, list)):
        if len(got) != len(want):
            return "another length"
        return next(filter(None, (difference(g, w, tolerance) for g, w in zip(got, want))), None)
    got, want = np.asarray(got), np.asarray(want)
    if got.shape != want.shape:
        return f"the shape {got.shape} for {want.shape}"
    if got.size == 0:
        return None
    if got.dtype.kind != want.dtype.kind:
        return f"{got.dtype} for {want.dtype}"
    if want.dtype.kind not in "fc":
        return None if np.array_equal(got, want) else "other elements"
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    if np.allclose(got, want, rtol=0, atol=tolerance * largest, equal_nan=True):
        return None
    return f"an error of {np.nanmax(np.abs(got - want)):.3g} where the largest is {largest:.3g}"


def judge(line, names):
    code = re.sub(r"(?<![\w.])array\(", "np.array(", re.sub(r"\barray\.", "np.", line["Python"]))
    if line["Given"]:
        names[line["Given"]] = printed(line["Printed"])
        return None
    if not line["Prints"]:
        exec(code, names)
        return None
    if code.startswith("throws "):
        return None if line["Printed"] == code else "it must give: " + code
    *statements, last = code.split("; ")
    own = dict(names)
    exec("\n".join(statements), own)
    want = eval(last, own)
    problem = "an error" if line["Printed"].startswith("throws ") else difference(printed(line["Printed"]), want, float(line["Tolerance"]))
    return problem and f"{problem}\nNumPy gives {want!r:.600}"


names = {**WORDS, "np": np, "scipy": scipy, "math": math, "linalg": np.linalg, "fft": np.fft}
for line in json.load(sys.stdin):
    try:
        problem = judge(line, names)
    except Exception as failure:
        problem = f"Python raises {failure!r}"
    if problem:
        print(f"line {line['Number']}: {line['Text']}\n{problem}\nGodwit gives {line['Printed']:.600}\n")
