"""The exchange of halo.gw with Dask, on two worker processes. Its argument is the steps.

Python could not do that program's arithmetic in a millisecond, so a step spins for one.
The whole graph is handed over at once, which is Dask's quickest way.
"""
import array
import sys
import time

from distributed import Client, LocalCluster


def advance(row, halo):
    until = time.perf_counter() + 0.001
    while time.perf_counter() < until:
        pass
    row = array.array("d", row)
    row[0] = halo[0] + 1
    return row


def run(client, name, steps):
    graph = {(name, 0, rank): array.array("d", [0] * 1000) for rank in (0, 1)}
    for step in range(steps):
        for rank in (0, 1):
            graph[name, step + 1, rank] = (advance, (name, step, rank), (name, step, 1 - rank))
    began = time.perf_counter()
    rows = client.get(graph, [(name, steps, 0), (name, steps, 1)])
    assert rows[0][0] == rows[1][0] == steps
    return time.perf_counter() - began


if __name__ == "__main__":
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        run(client, "warm", 10)
        print(run(client, "timed", int(sys.argv[1])))
