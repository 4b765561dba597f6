# Pickles the records of records.gw to a file, and prints the CPU seconds of that alone.
import os
import pickle
import random
import sys
import time


class Point:
    def __init__(self, x, y, id):
        self.x, self.y, self.id = x, y, id


points = [Point(random.random(), random.random(), i) for i in range(int(sys.argv[1]))]
start = time.process_time()
with open(sys.argv[2], "wb") as file:
    pickle.dump(points, file, pickle.HIGHEST_PROTOCOL)
    file.flush()
    os.fsync(file.fileno())
print(time.process_time() - start)
