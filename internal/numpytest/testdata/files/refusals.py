"""Writes files that refusals.gw must not load. Its list gives the type to load each as, and words of the error."""
import io
import os
import struct
import sys
import zipfile

import numpy as np


def spelled(a, save=np.save):
    out = io.BytesIO()
    save(out, a)
    return out.getvalue()


def headed(text):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode() + bytes(80)


def shaped(shape):
    return headed("{'descr': '<f8', 'fortran_order': False, 'shape': %s}" % shape)


def zipped(name, data, method=zipfile.ZIP_DEFLATED, claimed=None):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        archive.writestr(name, data)
        if claimed:
            archive.filelist[0].file_size = claimed
    return out.getvalue()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


sound = spelled(np.arange(100.0))
huge = shaped("(10000000,)")
cases = [
    ("int", "element 1 is 0.5", spelled(np.array([1, 0.5]))),
    ("int", "is NaN", spelled(np.array([np.nan]))),
    ("int", "hold exactly", spelled(np.array([2.0**63]))),
    ("int", "keep its bits", spelled(np.array([2**63], "u8"))),
    ("float", "9007199254740993", spelled(np.array([2**53 + 1]))),
    ("float", "9223372036854775807", spelled(np.array([2**63 - 1]))),
    ("float", "18446744073709551615", spelled(np.array([2**64 - 1], "u8"))),
    ("float", "array.load[complex]", spelled(np.array([1j]))),
    ("float", "Python objects", spelled(np.array([[1], None], object))),
    ("float", "holds text", spelled(np.array(["a"]))),
    ("float", "structured", spelled(np.zeros(2, [("x", "f8"), ("y", "i4", (2,))]))),
    ("float", "dates", spelled(np.array(["2020-01-01"], "M8[D]"))),
    ("float", "its dtype", sound.replace(b"<f8", b"<f9")),
    ("float", "is empty", b""),
    ("float", "array.loadtxt", b"1,2\n"),
    ("float", "within its header", sound[:8]),
    ("float", "within its header", sound[:100]),
    ("float", "cut short", sound[:-1]),
    ("float", "several arrays", sound + sound),
    ("float", "version 4.0", sound[:6] + b"\x04" + sound[7:]),
    ("float", "header is damaged", b"\x93NUMPY\x02\x00\xff\xff\xff\xff" + sound),
    ("float", "header is damaged", shaped("(-1,)")),
    ("float", "header is damaged", headed("{'descr': '<f8', 'shape': (10,)}")),
    ("float", "cut short", huge),
    ("float", "no array can have", shaped("(4294967296, 4294967296)")),
    ("float", "no array can have", shaped("(99999999999999999999,)")),
    ("float", "no array can have", shaped(str((1,) * 33))),
    ("float", "damaged .npz", spelled(np.arange(100.0), np.savez)[:-30]),
    ("float", "checksum", flipped(spelled(np.arange(100.0), np.savez), 500)),
    ("float", "packed data", flipped(zipped("a.npy", sound), 36)),
    ("float", "damaged .npz", zipped("a.npy", huge, claimed=len(huge) - 80 + 80_000_000)),
    ("float", "damaged .npz", zipped("a.npy", sound[:-8], zipfile.ZIP_STORED, claimed=len(sound))),
    ("float", "before its last element", zipped("a.npy", sound[:-8], claimed=len(sound))),
    ("float", "unzip it", zipped("a.npy", sound, zipfile.ZIP_BZIP2)),
    ("float", "no arrays in it", zipped("sheet.xml", sound)),
]
os.chdir(sys.argv[1])
with open("cases.txt", "w") as listing:
    for i, (kind, words, data) in enumerate(cases):
        print(kind, words, sep="|", file=listing)
        with open(f"{i}.npy", "wb") as out:
            out.write(data)
