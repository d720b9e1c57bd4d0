"""One Python thread, after importing the modules that the arguments name. Their threads are other<n>."""

import importlib
import os
import sys
import threading


def report(label, tid=0):
    print(label, *sorted(os.sched_getaffinity(tid)))


for name in sys.argv[1:]:
    importlib.import_module(name)
others = [int(tid) for tid in os.listdir("/proc/self/task") if int(tid) != os.getpid()]
worker = threading.Thread(target=report, args=["t1"])
worker.start()
worker.join()
report("t0")
for number, tid in enumerate(others):
    report(f"other{number}", tid)
