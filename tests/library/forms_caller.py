"""Calls the module that is built from forms.apt, and compares with NumPy."""

import os
import resource
import unittest

import forms
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

ON_CPU = "APTC_DEVICE" not in os.environ
RANDOM = np.random.default_rng(2)
# The larger is worth a kernel and several threads.
LENGTHS = [1, 5, 70_000]


def complex_noise(*shape: int) -> np.ndarray:
    return RANDOM.random(shape) + 1j * RANDOM.random(shape)


class Results(unittest.TestCase):
    def test_several_are_a_tuple(self) -> None:
        for length in LENGTHS:
            x = RANDOM.random(length)
            total, centred, peak, text = forms.summary(x)
            assert_allclose(total, x.sum())
            assert_allclose(centred, x - x.mean(), atol=1e-12)
            self.assertEqual((peak, text), (x.argmax(), f"n = {length}"))

    def test_shapes_that_only_the_run_knows(self) -> None:
        for a in [np.int32([]), np.int32([1, 3]), np.arange(1001, dtype=np.int32)]:
            even, odd = forms.split(a)
            assert_array_equal(even, a[a % 2 == 0], strict=True)
            assert_array_equal(odd, a[a % 2 != 0], strict=True)

    def test_an_early_return(self) -> None:
        a = np.int32([4, 5, 6])
        np.testing.assert_equal(forms.find(a, 6), (True, -2, a - 6))
        np.testing.assert_equal(forms.find(a, 7), (False, 1, a))

    def test_no_two_share_cells(self) -> None:
        a = np.arange(6, dtype=np.int32).reshape(2, 3)
        results = forms.repeats(a)
        np.testing.assert_equal(results, (2 * a[0], 2 * a, 2 * a, a, [1, 2, 3]))
        for position, result in enumerate(results):
            self.assertFalse(any(np.shares_memory(result, other) for other in (a, *results[:position])))

    @unittest.skipUnless(ON_CPU, "the simulator is too slow")
    def test_neither_success_nor_failure_leaks(self) -> None:
        a = np.arange(1000)

        def peak_kib_after(calls: int) -> int:
            for _ in range(calls):
                forms.ratio(a, 1)
                self.assertRaisesRegex(forms.Fault, "division by zero", forms.ratio, a, 0)
                self.assertRaisesRegex(forms.Fault, "holds a NUL", forms.broken, a)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        before = peak_kib_after(200)
        self.assertLess(peak_kib_after(20_000) - before, 2000)


class InPlace(unittest.TestCase):
    def test_the_callers_array_changes(self) -> None:
        for length in [0, *LENGTHS]:
            x, y = RANDOM.random((2, length))
            expected = y + 3 * x
            self.assertIsNone(forms.axpy(3, x, y))
            assert_allclose(y, expected)

    def test_whole_arrays_are_stored(self) -> None:
        for length in LENGTHS:
            x, y = np.arange(2 * length, dtype=np.int32).reshape(2, length)
            forms.exchange(x, y)
            assert_array_equal(np.concatenate([y, x]), np.arange(2 * length))
            old = x.copy()
            last, copy = forms.stamp(x)
            np.testing.assert_equal((last, copy, x[0], x[1:]), (x[-1], old, 7, old[1:]))
            ones = np.ones((2, length), np.float32)
            forms.clear(ones)
            self.assertFalse(ones.any())

    def test_time_loops_end_in_the_callers_array(self) -> None:
        for shape, steps in [((5, 7), 0), ((5, 7), 1), ((150, 140), 4), ((150, 140), 7)]:
            expected = RANDOM.random(shape)
            relaxed, swept, change = expected.copy(), expected.copy(), 0
            for _ in range(steps):
                inner = 0.25 * (expected[:-2, 1:-1] + expected[2:, 1:-1] + expected[1:-1, :-2] + expected[1:-1, 2:])
                change = abs(inner - expected[1:-1, 1:-1]).max()
                expected[1:-1, 1:-1] = inner
            assert_allclose(forms.relax(relaxed, steps), (steps, change))
            forms.sweep(swept, steps)
            assert_allclose([relaxed, swept], [expected, expected])

    def test_other_layouts_are_written_back(self) -> None:
        grid = np.zeros((3, 4))
        forms.axpy(2, np.ones(3), grid[:, 1])
        assert_array_equal(grid, [[0, 2, 0, 0]] * 3)
        swapped = np.ones(3, ">f8")
        forms.axpy(2, np.ones(3), swapped)
        assert_array_equal(swapped, [3, 3, 3])
        a = np.arange(4, dtype=np.int32)
        forms.exchange(a[::2], a[1::2])
        assert_array_equal(a, [1, 0, 3, 2])

    def test_what_cannot_be_changed_is_refused(self) -> None:
        x, frozen = np.ones(4), np.ones(4)
        frozen.flags.writeable = False
        self.assertRaisesRegex(ValueError, "y .* read-only", forms.axpy, 1, x, frozen)
        self.assertRaisesRegex(TypeError, "float64, not float32", forms.axpy, 1, x, np.ones(4, np.float32))
        self.assertRaisesRegex(TypeError, "NumPy array", forms.axpy, 1, x, [1.0] * 4)
        repeated = np.lib.stride_tricks.as_strided(np.ones(1), (4,), (0,))
        self.assertRaisesRegex(ValueError, "share memory", forms.axpy, 1, x, repeated)
        for first, second in [(x, x), (x[:3], x[1:]), (x[::-1], x), (x, x[::-1])]:
            self.assertRaisesRegex(ValueError, "y .* overlaps x", forms.axpy, 1, first, second)
        assert_array_equal(x, np.ones(4))


class ComplexNumbers(unittest.TestCase):
    def test_scalars(self) -> None:
        self.assertEqual(forms.product(1 + 2j, 3, np.complex64(3 - 1j)), (1 + 2j) * 3 * (3 - 1j))
        self.assertEqual(forms.product(2, 1, 0.5), 1)
        self.assertRaisesRegex(TypeError, "a must be a number", forms.product, "1j", 1, 1)

    def test_arrays(self) -> None:
        for length in [0, *LENGTHS]:
            a = complex_noise(length)
            assert_allclose(forms.rotate(2 - 1j, a[::-1], 3j), (2 - 1j) * a[::-1] + 3j, strict=True)
            narrow = a.astype(np.complex64)
            forms.conjugate(narrow)
            assert_array_equal(narrow, a.astype(np.complex64).conj())
        self.assertRaisesRegex(TypeError, "complex128, not float64", forms.rotate, 1, np.ones(2), 0)

    def test_among_several_results(self) -> None:
        a = complex_noise(3, 8)
        total, transformed, corner = forms.spectrum(a)
        assert_allclose([total, corner], [a.sum(), abs(a[0, 0])])
        assert_allclose(transformed, np.fft.fft(a), atol=1e-12, strict=True)


class Sizes(unittest.TestCase):
    def test_a_misfit_gives_both_shapes(self) -> None:
        a, x = RANDOM.random((3, 3)), RANDOM.random(3)
        assert_allclose(forms.residual(a, x, x), np.linalg.norm(x - a @ x))
        self.assertRaisesRegex(forms.Fault, "2x3 does not fit 2x2\n.*forms.apt", forms.residual, a[:2], x, x)
        self.assertRaisesRegex(forms.Fault, "of 2 does not fit one of 3", forms.residual, a, x, x[:2])

    def test_the_header_is_the_docstring(self) -> None:
        self.assertEqual(forms.axpy.__doc__, "seq axpy(Double k, Double[n] x, inout Double[n] y) : Void")
        self.assertIn(r'"*/ \"\"\" \\N ??/"', forms.quoted.__doc__)
        self.assertEqual(forms.quoted(np.int32([1, 2])), 2)


unittest.main()
