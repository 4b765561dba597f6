"""What arrays.gw does, with NumPy. Its arguments are that program's name, side and table."""
import math
import statistics
import sys
import time

import numpy as np

name, side, table = sys.argv[1], int(sys.argv[2]), sys.argv[3]


def filled(shape, seed):
    return (np.arange(math.prod(shape)) ** 2 % 10007 * seed % 10007 / 10007).reshape(shape)


def time_it(operation):
    result, times = operation(), []
    for _ in range(15):
        began = time.perf_counter()
        result = operation()
        times.append(time.perf_counter() - began)
    print(statistics.median(times), f"{np.abs(result).sum():.6e}")


def smooth():
    u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


length, rows = side * side * 15625 // 4096, side * 125 // 128
if name == "product":
    a, b = filled([side, side], 3), filled([side, side], 5)
    time_it(lambda: a @ b)
elif name == "solve":
    a, b = filled([rows, rows], 3) + np.eye(rows), filled([rows], 5)
    time_it(lambda: np.linalg.solve(a, b))
elif name == "formula":
    a, b, c, d = [filled([length], seed) for seed in [3, 5, 7, 11]]
    time_it(lambda: a * b + c * d)
elif name == "stencil":
    u = filled([2 * rows, 2 * rows], 3)
    time_it(smooth)
elif name == "sum":
    a = filled([length], 3)
    time_it(a.sum)
elif name == "exp":
    a = filled([length], 3)
    time_it(lambda: np.exp(a))
elif name == "fft":
    z = filled([side * side], 3) + 1j * filled([side * side], 5)
    time_it(lambda: np.fft.fft(z))
else:
    time_it(lambda: np.loadtxt(table, delimiter=","))
