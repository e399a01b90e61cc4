"""Arguments and results of every kind, compared with NumPy."""

import array
import contextlib
import inspect
import io
import pydoc
import unittest
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import aptc
from support import RANDOM, kernels

m = kernels()


class OnlyDLPack:
    def __init__(self, cells):
        self.__dlpack__, self.__dlpack_device__ = cells.__dlpack__, cells.__dlpack_device__


class Calls(unittest.TestCase):
    def test_scalars(self):
        self.assertEqual(
            m.scalars(-128, 2**64 - 1, 0.1, True, "Zoë"), (-128, 2**64 - 1, np.float32(0.1), False, "Zoë!")
        )
        others = m.scalars(np.int64(5), np.uint8(1), np.float32(2), lambda_=Path("a/b"), flag=np.False_)
        self.assertEqual(others, (5, 1, 2.0, True, "a/b!"))

    def test_several_results_are_a_tuple_and_share_no_cells(self):
        for length in [1, 5, 70_000]:
            x = RANDOM.random(length)
            total, centred, copy, first, text = m.summary(x)
            assert_allclose([total, first], [x.sum(), x[0] - x.mean()], atol=1e-12)
            assert_allclose(centred, x - x.mean(), atol=1e-12)
            assert_array_equal(copy, x, strict=True)
            self.assertEqual(text, f"n = {length}")
            self.assertFalse(np.shares_memory(copy, x))

    def test_a_view_keeps_its_result_alive(self):
        a = RANDOM.random((9, 9))
        row = m.scaled(a, 2)[3]
        for _ in range(10):
            m.scaled(k=3.0, a=a)
        assert_array_equal(row, 2 * a[3])
        row[0] = 1
        self.assertEqual(m.scaled(a[:0], 2).shape, (0, 9))

    def test_buffers_and_dlpack_are_changed_in_place(self):
        cells, raw, other = array.array("d", [1, 2]), bytearray(np.float64([1, 2]).tobytes()), np.float64([1, 2])
        for y in [cells, memoryview(raw).cast("d"), OnlyDLPack(other)]:
            self.assertIsNone(m.axpy(10, array.array("d", [3, 4]), y))
        assert_array_equal([cells, np.frombuffer(raw), other], [[31, 42]] * 3)

    def test_a_generic_export_is_compiled_for_each_dtype(self):
        for dtype in ["bool", "int8", "uint16", "int32", "uint64", "float32", "complex64"]:
            x = np.arange(3).astype(dtype)
            assert_array_equal(m.same(x), x, strict=True)
        y = np.float32([1, 2])
        m.axpy(0.1, y.copy(), y)
        assert_allclose(y, [1.1, 2.2], rtol=1e-6)
        self.assertRaisesRegex(TypeError, "k must be an integer", m.axpy, 0.5, np.int32([1]), np.int32([1]))
        self.assertRaisesRegex(TypeError, "y must have dtype int32, not int64", m.axpy, 1, np.int32([1]), np.int64([1]))
        self.assertRaisesRegex(TypeError, "x has dtype float16", m.same, np.float16([1]))

    def test_scalars_decide_a_generic_type_if_no_array_does(self):
        for x, expected in [(2**40, 2**41), (0.25, 0.5), (1j, 2j), ("ab", "abab"), (np.int32(2**30), -(2**31))]:
            self.assertEqual((m.twice(x), type(m.twice(x))), (expected, type(expected)))
        self.assertRaisesRegex(TypeError, "x must be a number, not list", m.twice, [1])

    def test_wrong_arguments(self):
        a, frozen = np.ones((2, 2)), np.broadcast_to(1.0, (2, 2))
        for error, message, function, *arguments in [
            (TypeError, "a must have dtype float64, not float32", m.scaled, a.astype(np.float32), 1),
            (ValueError, "a must have 2 dimensions", m.scaled, a[0], 1),
            (TypeError, "a must be a NumPy array, .* not list", m.scaled, a.tolist(), 1),
            (TypeError, "not MaskedArray", m.scaled, np.ma.masked_array(a), 1),
            (TypeError, "k must be a real number", m.scaled, a, "1"),
            (TypeError, r"scaled\(\): missing .* 'k'", m.scaled, a),
            (TypeError, "too many", m.scaled, a, 1, 1),
            (OverflowError, "small must be from -128 to 127", m.scalars, 128, 0, 0, True, ""),
            (OverflowError, "large must be from 0", m.scalars, 0, -1, 0, True, ""),
            (TypeError, "flag must be True or False", m.scalars, 0, 0, 0, 1, ""),
            (ValueError, "NUL", m.greet, "a\0b"),
            (ValueError, "a .* read-only", m.shift, frozen, np.ones(2)),
            (ValueError, "a .* overlaps row", m.shift, a, a[1]),
            (ValueError, "share memory", m.shift, np.lib.stride_tricks.as_strided(a, strides=(0, 8)), np.ones(2)),
            (aptc.Fault, "of 3 does not fit one of 2\n.*kernels.apt", m.shift, a, np.ones(3)),
            (aptc.Fault, "index 2 ", m.gather, a[0], np.int64([2])),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(error, message, function, *arguments)
        self.assertRaisesRegex(TypeError, "multiple values .* 'a'", m.scaled, a, a=a)
        assert_array_equal(a, 1)

    def test_output_goes_to_pythons_stream_in_order(self):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            print("before")
            m.greet("Zoë")
            print("after")
        self.assertEqual(output.getvalue(), "before\nhello, Zoë\nafter\n")


class Descriptions(unittest.TestCase):
    def test_signatures(self):
        self.assertEqual(str(inspect.signature(m.axpy)), "(k: T, x: NDArray[T], y: NDArray[T]) -> None")
        self.assertEqual(str(inspect.signature(m.poke)), "(x: NDArray[np.int64], at: int) -> NDArray[np.int64]")
        self.assertEqual(
            str(inspect.signature(m.scalars)),
            "(small: int, large: int, half: float, flag: bool, lambda_: str) -> tuple[int, int, float, bool, str]",
        )

    def test_docstrings(self):
        heading = "seq axpy<T>(T k, T[n] x, inout T[n] y) : Void"
        self.assertEqual(m.axpy.__doc__, f"{heading}\n\nAdds a multiple of `x` to `y`.\nIt gives no result.")
        self.assertIn("It gives no result", pydoc.render_doc(m.axpy))
        self.assertRegex(repr(m), "^<aptc module kernels with axpy, twice, ")
        self.assertRaisesRegex(AttributeError, "write `export`", getattr, m, "main")

    def test_explain_tells_of_one_function(self):
        text = m.product.explain()
        self.assertIn("a @ b", text)
        self.assertNotIn("a += row", text)
        y = np.ones(2, np.float32)
        self.assertIn("y += k * x", m.axpy.explain(1, y.copy(), y))
        assert_array_equal(y, 1)
