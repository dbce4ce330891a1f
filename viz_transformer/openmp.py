"""Limits the busy-waiting of torch's OpenMP threads, so that a busy machine stays usable.

Between two operations, an OpenMP thread spins for some milliseconds before it sleeps. If another
program wants the cores too, the spinning threads keep the working ones off them, and a forward
pass takes many times as long. benchmarks/busy_cores.py measures this.
"""

import atexit
import os
import sys
import threading
import time

# Spin through the gap between two operations, and then sleep. A thread that slept at once would
# have to be woken for every one. Only GNU OpenMP, on Linux, has a spin count.
WAIT_SETTINGS = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "10000"}
POLL_SECONDS = 0.5


def limit_spinning() -> None:
    """Does nothing if the user has chosen how threads wait. Child processes inherit the limit."""
    chosen = {n: os.environ[n] for n in (*WAIT_SETTINGS, "KMP_BLOCKTIME") if n in os.environ}
    if chosen not in ({}, WAIT_SETTINGS):
        return
    os.environ.update(WAIT_SETTINGS)  # too late if torch was imported first
    if sys.platform == "linux":
        threading.Thread(target=throttle_while_busy, name=__name__, daemon=True).start()


def throttle_while_busy() -> None:
    """GNU OpenMP hardly spins while it has more threads than there are CPUs, even sleeping ones.

    So some spare threads are kept for as long as other programs compete for the cores.
    """
    while "torch" not in sys.modules:
        time.sleep(POLL_SECONDS / 10)
    import torch  # this waits for the thread that is importing it

    cpus, threads = os.sched_getaffinity(0), torch.get_num_threads()

    in_torch = threading.Lock()  # Python aborts if it exits while a thread is in there
    atexit.register(in_torch.acquire, timeout=1)

    def hold_spare_threads(release: threading.Event) -> None:
        with in_torch:
            torch.ones(2**16, device="cpu")  # a thread that computes gets OpenMP threads of its own
        release.wait()

    while threads > 1:
        if others_are_busy(cpus, threads):
            release = threading.Event()
            for _ in range(len(cpus) // (threads - 1)):
                threading.Thread(target=hold_spare_threads, args=[release], daemon=True).start()
            while others_are_busy(cpus, threads):
                pass
            release.set()


def others_are_busy(cpus: set[int], threads: int) -> bool:
    """Watches for `POLL_SECONDS`: did other processes leave too few of the CPUs for our threads?"""
    import psutil

    def others_seconds() -> float:
        ours = (times for cpu, times in enumerate(psutil.cpu_times(percpu=True)) if cpu in cpus)
        return sum(times.user + times.nice + times.system for times in ours) - time.process_time()

    before = others_seconds()
    time.sleep(POLL_SECONDS)
    return (others_seconds() - before) / POLL_SECONDS > max(len(cpus) - threads, 0) + 0.25
