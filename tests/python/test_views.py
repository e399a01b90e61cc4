"""Strided views: right results, no copies, and no use of the cells around them."""

import ctypes
import mmap
import tracemalloc
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from support import RANDOM, VIEWS, kernels, relaxed

m = kernels()


def bytes_allocated_by_numpy(call):
    """A first call may compile. Results are not NumPy's, and do not count."""
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def before_a_guard_page(*shape):
    """An array whose end is followed by memory that cannot be touched."""
    cells = np.prod(shape)
    pages = mmap.mmap(-1, (8 * cells // mmap.PAGESIZE + 2) * mmap.PAGESIZE)
    whole, usable = np.frombuffer(pages), len(pages) - mmap.PAGESIZE
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(whole.ctypes.data + usable), mmap.PAGESIZE, 0) == 0
    array = whole[usable // 8 - cells : usable // 8].reshape(shape)
    array[:] = RANDOM.random(shape)
    return array


class Views(unittest.TestCase):
    def test_they_are_read_and_changed_where_they_are(self):
        for name, view in VIEWS.items():
            with self.subTest(name):
                whole = before_a_guard_page(301, 203)
                a, expected = view(whole), whole.copy()
                assert_array_equal(m.scaled(a, 3), 3 * a)
                row = RANDOM.random(a.shape[1])
                m.shift(a, row)
                view(expected)[:] += row
                assert_array_equal(whole, expected)
                self.assertLess(bytes_allocated_by_numpy(lambda: m.shift(a, row)), a.nbytes / 4)  # noqa: B023

    def test_a_time_loop_keeps_to_its_view(self):
        for name in ["transposed", "inner"]:
            with self.subTest(name):
                whole = before_a_guard_page(150, 141)
                expected = whole.copy()
                VIEWS[name](expected)[:] = relaxed(VIEWS[name](whole), 5)
                m.relax(VIEWS[name](whole), 5)
                assert_allclose(whole, expected, rtol=1e-14)

    def test_products(self):
        a, b = before_a_guard_page(70, 50), before_a_guard_page(71, 60)
        assert_allclose(m.product(a.T, b[1:, 3:]), a.T @ b[1:, 3:])

    def test_broadcasts_and_single_rows(self):
        row = RANDOM.random(20_000)
        for a in [np.broadcast_to(row, (3, 20_000)), np.broadcast_to(2.0, (200, 300)), row[None, ::2]]:
            assert_array_equal(m.scaled(a, 2), 2 * a)
            self.assertLess(bytes_allocated_by_numpy(lambda: m.scaled(a, 2)), a.nbytes / 4)  # noqa: B023

    def test_complex_views_among_complex_scalars(self):
        a = (RANDOM.random((5, 7)) + 1j * RANDOM.random((5, 7)))[::2, ::-3]
        turned, corner = m.turned(2 - 1j, a, 3j)
        assert_allclose(turned, (2 - 1j) * a + 3j)
        self.assertEqual(corner, a[0, 1])

    def test_views_of_one_array_may_interleave(self):
        a = RANDOM.random((20_000, 2))
        expected = a + a[:, :1] * [0, 2]
        m.axpy(2, a[:, 0], a[:, 1])
        assert_array_equal(a, expected)
        self.assertLess(bytes_allocated_by_numpy(lambda: m.axpy(2, a[:, 0], a[:, 1])), a.nbytes / 8)

    def test_other_layouts_are_copied_and_written_back(self):
        windows = np.lib.stride_tricks.sliding_window_view(RANDOM.random(9), 3)
        assert_array_equal(m.scaled(windows, 2), 2 * windows)
        self.assertIn("the argument `a` is copied", m.scaled.explain(windows, 2))
        self.assertNotIn("is copied", m.scaled.explain(np.ones((4, 4))[::2], 2))
        unaligned, records = np.frombuffer(bytearray(25), offset=1), np.zeros(3, "i1, f8")
        for y in [np.zeros(3, ">f8"), unaligned, records["f1"]]:
            m.axpy(2, np.float64([1, 2, 3]), y)
            assert_array_equal(y, [2, 4, 6])
