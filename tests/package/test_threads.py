"""Closing and collecting, while another thread, or this one, is in a call."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import echelon

POINTS = np.linspace(0, 9, 24)
K, B = np.exp(-abs(POINTS - POINTS[:, None])), np.cos(POINTS)
X = np.linalg.solve(K, B)


@pytest.fixture(autouse=True)
def eager_threads():
    earlier = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(earlier)


def factor(context, folder):
    f = echelon.cholesky(K, context=context)
    return f, lambda: f.solve(B)


def result(context, folder):
    x = echelon.run("solve", K, B, context=context)
    return x, lambda: x["X"]


def saved(context, folder):
    x = echelon.run("solve", K, B, context=context)
    return x, lambda: x.save(folder / "x.h5") or X


def kernel(context, folder):
    k = echelon.kernel("exponential", POINTS, context=context)
    return k, lambda: echelon.solve(k, B)


def close_during_use(closed, use, delay):
    is_used = threading.Event()

    def use_until_closed():
        try:
            while True:
                assert_allclose(use(), X, atol=1e-12)
                is_used.set()
        except echelon.Error as error:
            return str(error)
        finally:
            is_used.set()

    with ThreadPoolExecutor(5) as pool:
        users = [pool.submit(use_until_closed) for _ in range(3)]
        is_used.wait()
        time.sleep(delay)
        for closer in [pool.submit(closed.close) for _ in range(2)]:
            closer.result()
        assert all("has been closed" in user.result() for user in users)


@pytest.mark.parametrize("make", [factor, result, saved, kernel])
def test_a_call_ends_first_or_is_refused(make, tmp_path):
    with echelon.Context() as context:
        for delay in np.linspace(0, 0.002, 12):
            close_during_use(*make(context, tmp_path), delay)
        close_during_use(context, make(context, tmp_path)[1], 0.001)


def test_closing_and_collecting_wait_for_no_call_and_free_the_memory():
    """The handler runs in the thread that is waiting for its call, which would never end if either waited."""
    with echelon.Context() as context:
        least = echelon.lu(K, context=context).verdict["peak_bytes"]
        factors = [echelon.lu(K, context=context) for _ in range(2)]
        operand = echelon.run("convert", K, context=context)

        def close_all(*_):
            operand.close()
            collector = threading.Thread(target=lambda: (factors.pop(), gc.collect()))
            collector.start()
            collector.join()
            factors.clear()
            raise TimeoutError

        earlier = signal.signal(signal.SIGUSR1, close_all)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        try:
            echelon.lu(operand, repeat=1000000)
        except TimeoutError:
            pass
        signal.signal(signal.SIGUSR1, earlier)
        assert echelon.lu(K, context=context).verdict["peak_bytes"] == least


def test_python_exits_and_forks_while_a_daemon_thread_is_in_a_call():
    script = """if True:
        import os, threading, warnings, numpy as np, echelon
        warnings.simplefilter("ignore")
        a, is_used = np.eye(64), threading.Event()
        def work():
            while True:
                try:
                    echelon.solve(a, a, repeat=20)
                except echelon.Error:
                    pass
                is_used.set()
        threading.Thread(target=work, daemon=True).start()
        is_used.wait()
        if os.fork() == 0:
            try:
                echelon.solve(a, a)
            except echelon.Error as error:
                os._exit("fork" not in str(error))
        assert os.wait()[1] == 0
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
