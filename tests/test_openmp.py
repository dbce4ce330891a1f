import os
import re
import subprocess
import sys

import pytest

from viz_transformer.openmp import WAIT_SETTINGS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="asks GNU OpenMP")


def output_of(program, **settings):
    inherited = {n: v for n, v in os.environ.items() if not re.match("G?OMP_|KMP_|MKL_", n)}
    command, variables = [sys.executable, "-c", program], inherited | settings
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("own", "spins"),
    [({}, WAIT_SETTINGS["GOMP_SPINCOUNT"]), ({"OMP_WAIT_POLICY": "ACTIVE"}, "30000000000")],
)
def test_openmp_takes_the_limit_unless_the_user_has_chosen(own, spins):
    shown = output_of("import viz_transformer.nn", OMP_DISPLAY_ENV="VERBOSE", **own)
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown


AFTER_TORCH = """
import os, queue, time, psutil, torch
torch.set_num_threads(2)
before, cpus = psutil.Process().num_threads() + 1, len(os.sched_getaffinity(0))
from viz_transformer import openmp
load = queue.Queue()
openmp.others_are_busy = lambda cpus, threads: load.get()

def wait_for_threads(count):
    while psutil.Process().num_threads() != count:
        time.sleep(0.01)

load.put(True)
wait_for_threads(before + 2 * cpus)  # each of ours, and one of OpenMP's
load.put(False)
wait_for_threads(before)
print("released")
"""


@pytest.mark.parametrize("inherited", [{}, WAIT_SETTINGS])
def test_spare_threads_outnumber_the_cpus_only_while_others_are_busy(inherited):
    assert "released" in output_of(AFTER_TORCH, **inherited)


def test_the_watching_thread_does_not_import_torch():
    program = "import sys, time, viz_transformer; time.sleep(0.3); print('torch' in sys.modules)"
    assert output_of(program).strip() == "False"
