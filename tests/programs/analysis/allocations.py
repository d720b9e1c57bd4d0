"""Makes NumPy's arrays in three ways, one of them in a thread, and reads each for a while."""

import threading
import time

import numpy as np

COUNT = 4 << 20


def read(array):
    start = time.thread_time()
    while time.thread_time() < start + 0.1:
        array[::8].sum()


def in_thread():
    zeros = np.zeros(COUNT)  # [zeros]
    zeros += 1
    read(zeros)


ones = np.ones(COUNT)  # [ones]
doubled = ones * 2  # [doubled]
read(ones)
read(doubled)
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
