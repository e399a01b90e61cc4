"""The package as a guest in its process: memory, threads, forks and Ctrl-C."""

import gc
import os
import signal
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import aptc
from support import kernels

m = kernels()


def usage():
    """Resident KiB, mappings and threads."""
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    mappings = len(Path("/proc/self/maps").read_text().splitlines())
    return np.array([pages * os.sysconf("SC_PAGESIZE") // 1024, mappings, len(os.listdir("/proc/self/task"))])


class Process(unittest.TestCase):
    def keep_the_lock(self):
        """Another thread then runs only when this one gives the interpreter up."""
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)

    def test_compiling_again_leaks_nothing(self):
        def usage_after(rounds):
            for number in range(rounds):
                source = f"p {{ export seq f(Long[n] x, Long at) : Long {{ return sum(x) + x[at] + {number % 8} }} }}"
                f = aptc.compile(source, cache=number >= 24).f
                self.assertEqual(f(ones, 0), len(ones) + 1 + number % 8)
                self.assertRaises(aptc.Fault, f, ones, len(ones))
            return usage()

        ones = np.ones(1 << 17, np.int64)
        # Its threads serve the other modules too, and so outlive them.
        m.same(ones)
        before = usage_after(32)
        self.assertTrue(all(usage_after(400) - before <= [1500, 8, 0]), (before, usage()))

    def test_calls_leak_nothing(self):
        def usage_after(calls):
            for _ in range(calls):
                m.summary(x)
                m.scaled(x[None], np.float32(2))
                self.assertRaises(aptc.Fault, m.gather, x, at)
            return usage(), sys.getrefcount(x)

        x, at = np.ones(100), np.int64([100])
        (before, references), (after, references_after) = usage_after(200), usage_after(4000)
        self.assertTrue(all(after - before <= [100, 0, 0]) and references == references_after, (before, after))

    def test_threads_compile_and_call_at_once(self):
        same = aptc.compile("p { export seq same<T>(T[n] x) : T { return sum(x) } }", cache=False).same
        with ThreadPoolExecutor(4) as pool:
            sums = pool.map(lambda length: same(np.ones(length, "if"[length % 2])), range(100_000, 100_016))
        self.assertEqual(list(sums), list(range(100_000, 100_016)))

    def test_other_threads_run_during_a_call(self):
        self.keep_the_lock()
        results = []
        caller = threading.Thread(target=lambda: results.append(m.churn(50_000_000)))
        caller.start()
        self.assertEqual(results, [])
        caller.join()

    def test_ctrl_c_ends_a_call(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        self.keep_the_lock()
        ended = threading.Event()

        def press():
            while not ended.wait(0.01) and not ended.is_set():
                os.kill(os.getpid(), signal.SIGINT)

        with self.assertRaises(KeyboardInterrupt):
            threading.Thread(target=press).start()
            m.churn(1 << 60)
        ended.set()
        self.assertEqual(m.churn(1), 6364136223846793005)
        with self.assertRaises(KeyboardInterrupt):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(10)

    def test_the_child_of_a_fork_can_call_and_compile(self):
        a = np.ones((1000, 1000))
        m.scaled(a, 2)
        child = os.fork()
        if child == 0:
            seven = aptc.compile("p { export seq f() : Int { return 7 } }", cache=False).f()
            os._exit(int(m.scaled(a, seven).sum() != 7e6))
        self.assertEqual(os.waitpid(child, 0)[1], 0)
