"""Calls the module that is built from plate.apt, and compares with NumPy."""

import os
import resource
import signal
import sys
import threading
import unittest

import numpy as np
import plate

ON_CPU = "APTC_DEVICE" not in os.environ
GRID = np.random.default_rng(1).random((12, 17))


def diffused(grid, rate):
    result = grid.astype(np.float64)
    around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
    result[1:-1, 1:-1] += rate * (around - 4 * grid[1:-1, 1:-1])
    return result


class Calls(unittest.TestCase):
    def test_arrays_in_any_layout(self):
        unaligned = np.frombuffer(b"\0" + GRID.tobytes(), offset=1).reshape(GRID.shape)
        repeated = np.broadcast_to(GRID[0], GRID.shape)
        for grid in [GRID, GRID.T, GRID[::-1, ::2], GRID.astype(">f8"), unaligned, repeated, GRID[:0], GRID[:2]]:
            result = plate.step(grid, 0.1)
            self.assertEqual((result.dtype, result.shape), (np.float64, grid.shape))
            np.testing.assert_allclose(result, diffused(grid, 0.1), rtol=1e-13)

    def test_a_view_keeps_its_result_alive(self):
        row = plate.step(GRID, 0)[3]
        for _ in range(10):
            plate.step(GRID + 1, 0)
        np.testing.assert_array_equal(row, GRID[3])
        row[0] = 1

    def test_scalars_and_strings(self):
        self.assertEqual(plate.dot(np.float32([1, 2]), b=np.float32([3, 4])), 11)
        self.assertEqual(plate.narrow(np.int64(5), 0, True), -5)
        self.assertEqual(plate.greet("Zoë"), "hello, Zoë")
        self.assertEqual(plate.collatz(10), 0 + 1 + 7 + 2 + 5 + 8 + 16 + 3 + 19)

    def test_no_call_repeats_a_random_number(self) -> None:
        numbers = [number for _ in range(5) for number in [plate.draw(), *plate.seasoned()]]
        self.assertEqual(len(set(numbers)), 20)

    def test_an_argument_is_left_alone(self):
        data = np.uint8([1, 2, 3])
        self.assertEqual((plate.spoil(data), data[0]), (203, 1))

    def test_wrong_arguments(self):
        self.assertRaisesRegex(TypeError, "float64, not float32", plate.step, GRID.astype(np.float32), 0.1)
        self.assertRaisesRegex(ValueError, "2 dimensions", plate.step, GRID[0], 0.1)
        self.assertRaisesRegex(TypeError, "NumPy array", plate.step, GRID.tolist(), 0.1)
        self.assertRaisesRegex(TypeError, "real number", plate.step, GRID, "0.1")
        self.assertRaisesRegex(OverflowError, "-128 to 127", plate.narrow, 128, 0, False)
        self.assertRaisesRegex(ValueError, "NUL", plate.greet, "a\0b")

    def test_faults_raise(self):
        self.assertRaisesRegex(plate.Fault, "index 2 .*\n.*plate.apt:9", plate.pick, np.int32([1, 2]), np.int32([2]))
        self.assertRaisesRegex(plate.Fault, r"exit\(7\)", plate.quit, lambda_=7)

    def test_other_threads_run_during_a_call(self):
        # With so long an interval, this thread runs before the other ends only if that gives up the lock.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)
        results = []
        caller = threading.Thread(target=lambda: results.append(plate.collatz(1_000_000)))
        caller.start()
        self.assertEqual(results, [])
        caller.join()

    def test_ctrl_c_ends_a_call(self) -> None:
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        # With so long an interval, the other thread goes on only when the call gives up the lock.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)
        ended = threading.Event()

        def press() -> None:
            while not ended.wait(0.01) and not ended.is_set():
                os.kill(os.getpid(), signal.SIGINT)

        with self.assertRaises(KeyboardInterrupt):
            threading.Thread(target=press).start()
            plate.churn(1 << 60)
        ended.set()
        self.assertEqual(plate.collatz(3), 1)

    @unittest.skipUnless(ON_CPU, "the simulator is too slow")
    def test_calls_leak_nothing(self):
        def peak_kib_after(calls):
            for _ in range(calls):
                plate.step(GRID, 0.1)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        before = peak_kib_after(1000)
        self.assertLess(peak_kib_after(100_000) - before, 500)

    @unittest.skipUnless(ON_CPU, "a device does not survive a fork")
    def test_the_child_of_a_fork_can_call(self):
        ones = np.ones(1 << 20, np.float32)
        plate.dot(ones, ones)
        child = os.fork()
        if child == 0:
            os._exit(plate.dot(ones, ones) != len(ones))
        self.assertEqual(os.waitpid(child, 0)[1], 0)


unittest.main()
