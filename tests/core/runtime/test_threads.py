import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from screeline.core.runtime.threads import map_threads


def test_results_come_in_the_order_of_the_jobs_at_any_depth():
    assert map_threads(lambda n: map_threads(abs, range(-n, 0)), [3, 0, 2]) == [[3, 2, 1], [], [2, 1]]


def test_the_first_fault_is_raised():
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda n: 1 / n, [1, 0, 2])


def test_blas_has_one_thread_inside_a_job_and_its_own_number_after():
    def threads(_=None):
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before = threads()
    assert set(map_threads(threads, [0])[0]) == {1}
    assert threads() == before
    with ThreadPoolExecutor(1) as another_caller:
        assert set(another_caller.submit(map_threads, threads, [0]).result()[0]) == {1}
        assert set(map_threads(threads, [0])[0]) == {1}
    assert threads() == before


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize(
    "call", ["linkage(x, 'single')", "linkage(x, 'ward')", "kmeans(x, [500], 50)", "silhouettes(x, [y])"]
)
def test_ctrl_c_ends_a_kernel_that_would_run_for_minutes(call):
    script = f"""
import numpy as np
from screeline.core import *
for n in (600, 600_000):
    x, y = np.random.default_rng(0).normal(size=(n, 20)), np.arange(n) % 2
    print(n, flush=True)
    {call}
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert [int(process.stdout.readline()) for _ in range(2)] == [600, 600_000]
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=15)[1]
        finally:
            process.kill()
