"""Writes arrays for round_trip.gw, and then checks the copies that it has made. A name starts with the type to load it as."""
import io
import os
import sys
import zipfile

import numpy as np

WIDEST = {"bool": np.dtype("?"), "int": np.dtype("<i8"), "float": np.dtype("<f8"), "complex": np.dtype("<c16")}


def values(dtype):
    if dtype.kind == "b":
        return np.arange(24) % 3 == 0
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([limits.min, min(limits.max, 2**63 - 1)] + list(range(22)), dtype)
    limits = np.finfo(dtype)
    edges = [limits.max, limits.min, limits.tiny / 4, -0.0, np.inf, -np.inf, np.nan]
    made = np.array(edges + list(np.random.default_rng(1).normal(size=17)), dtype)
    if dtype.kind == "c":
        made.imag = made.real[::-1]
    return made


def arrays():
    codes = {"bool": "b1", "int": "i1 i2 i4 i8 u1 u2 u4 u8", "float": "f2 f4 f8", "complex": "c8 c16"}
    for kind, listed in codes.items():
        for code in listed.split():
            for end, sign in [("little", "<"), ("big", ">")]:
                dtype = np.dtype(sign + code)
                for order in "CF":
                    yield f"{kind}-{code}-{end}-{order}", np.array(values(dtype).reshape(2, 3, 4), dtype, order=order)
    halves = np.arange(2**16, dtype="<u2").view("<f2")
    yield "float-halves", halves[~np.isnan(halves)]
    yield "float-scalar", np.array(2.5)
    yield "float-empty", np.zeros((0, 3))
    yield "float-pieces", np.asfortranarray(np.random.default_rng(2).normal(size=(300, 250)))
    yield "float-from-ints", np.array([2**53, -(2**63), 7])
    yield "float-from-unsigned", np.array([2**63], "u8")
    yield "int-from-floats", np.array([-3.0, 2.0**62], "f4")
    yield "bool-from-ints", np.array([0, 1], "u1")
    yield "complex-from-floats", np.array([0.1, np.inf])


def spelled(a):
    out = io.BytesIO()
    np.save(out, a)
    return out.getvalue()


os.chdir(sys.argv[2])
named = dict(arrays())
if sys.argv[1] == "write":
    for i, (name, a) in enumerate(named.items()):
        with open(name + ".npy", "wb") as out:
            np.lib.format.write_array(out, a, version=(1 + i % 3, 0))
    np.savez("stored.npz", **named)
    np.savez_compressed("packed.npz", **named)
    np.save("nans.npy", np.array([0xFFF8 << 48, 0x7FF0 << 48 | 1], "u8").view("f8"))
    np.savetxt("table.txt.gz", named["float-pieces"], header="made by a test")
    sys.exit()

for name, a in named.items():
    due = spelled(a.astype(WIDEST[name.split("-")[0]]))
    with open(f"copy/{name}.npy", "rb") as copy:
        assert copy.read() == due, name
    for archive in ["stored.npz", "packed.npz"]:
        with zipfile.ZipFile("copy/" + archive) as members:
            assert members.read(name + ".npy") == due, (archive, name)
assert np.load("copy/stored.npz").files == np.load("copy/packed.npz").files == list(named)
assert os.path.getsize("copy/packed.npz") < os.path.getsize("copy/stored.npz")
assert np.load("copy/none.npz").files == []
assert np.load("copy/nans.npy").view("u8").tolist() == [0x7FF8 << 48] * 4
assert np.array_equal(np.load("copy/view.npy"), named["float-pieces"][::-2, 1::3])
assert np.array_equal(np.loadtxt("copy/table.csv", delimiter=","), named["float-pieces"])
