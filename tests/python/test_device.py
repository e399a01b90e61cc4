"""Arrays that stay on the device, in the simulator."""

import ctypes
import json
import os
import tempfile
import unittest
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import aptc
from support import RANDOM, VIEWS, kernels, relaxed

m = kernels("ptx")
HOST, CUDA, SIMULATOR = 1, 2, 12
# Enough for a kernel to be worth its launch.
LENGTH = 70_000


def relabelled(capsule, device_type):
    """The same tensor, said to be on another device. The simulator's memory is the host's."""
    is_versioned = "versioned" in repr(capsule)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"dltensor_versioned" if is_versioned else b"dltensor")
    ctypes.c_int32.from_address(pointer + (40 if is_versioned else 8)).value = device_type
    return capsule


class Foreign:
    """An array of another library on the device. NumPy writes its tensors."""

    def __init__(self, cells, device=(SIMULATOR, 0)):
        self.cells, self.device, self.streams = cells, device, []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream, max_version):
        self.streams.append(stream)
        return relabelled(self.cells.__dlpack__(max_version=max_version), self.device[0])


class OldForeign(Foreign):
    def __dlpack__(self, *, stream):
        return super().__dlpack__(stream=stream, max_version=None)


def taken_by_numpy(array, **versions):
    """NumPy reads the tensor, as another library on the device would."""
    capsule = relabelled(array.__dlpack__(stream=7, **versions), HOST)
    return np.from_dlpack(mock.Mock(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (HOST, 0)))


def on_device(array):
    return aptc.to_device(array, "sim")


class DeviceArrays(unittest.TestCase):
    def test_a_chain_of_calls_moves_no_array(self):
        own = aptc.load(os.path.join(os.path.dirname(__file__), "kernels.apt"), "ptx", device="sim")
        x = RANDOM.random(LENGTH)
        with tempfile.NamedTemporaryFile() as file, mock.patch.dict(os.environ, APTC_DEVICE_COUNTS=file.name):
            total, centred, copy, first, _ = own.summary(Foreign(x))
            twice = own.summary(centred)[1]
            counts = json.load(file)
        self.assertTrue(counts["kernels"])
        self.assertLess(counts["to_device"]["bytes"] + counts["to_host"]["bytes"], x.nbytes / 20)
        assert_allclose([total, first], [x.sum(), x[0] - x.mean()])
        assert_allclose([centred.to_numpy(), twice.to_numpy()], [x - x.mean()] * 2, atol=1e-12)
        assert_array_equal(copy.to_numpy(), x, strict=True)

    def test_results_are_where_the_arguments_are(self):
        x, at = RANDOM.random(50), RANDOM.integers(50, size=LENGTH)
        assert_array_equal(m.gather(x[::-1], at), x[::-1][at], strict=True)
        result = m.gather(x, on_device(at))
        self.assertEqual(repr(result), f"DeviceArray(shape=({LENGTH},), dtype=float64, device='sim')")
        assert_array_equal(result.to_numpy(), x[at])
        self.assertEqual(m.gather(x, on_device(at[:0])).to_numpy().shape, (0,))
        self.assertRaisesRegex(TypeError, "to_numpy", np.asarray, result)

    def test_the_owner_is_asked_to_order_its_stream(self):
        for kind in (Foreign, OldForeign):
            a = kind(RANDOM.random((3, 4)))
            assert_array_equal(m.scaled(a, 2).to_numpy(), 2 * a.cells)
            self.assertEqual(a.streams, [1])

    def test_another_library_takes_a_result_without_a_copy(self):
        for dtype in ["bool", "int16", "uint8", "float32", "complex128"]:
            x = np.arange(6).reshape(2, 3).astype(dtype)
            array = on_device(x)
            old, new = taken_by_numpy(array), taken_by_numpy(array, max_version=(1, 0))
            del array
            assert_array_equal(old, x, strict=True)
            new[0, 0] = 1
            self.assertEqual(old[0, 0], 1)
        array = on_device([1.0, 2.0])
        taken_by_numpy(array, max_version=(1, 0), copy=True)[0] = 5
        assert_array_equal(np.from_dlpack(array, device="cpu"), [1, 2])

    def test_inout_changes_the_owners_memory(self):
        # The second is not aligned as kernels need it, and the function `poke` has no kernel.
        for start in (0, 1):
            whole, row = RANDOM.random(start + 300 * 250), RANDOM.random(250)
            a = whole[start:].reshape(300, 250)
            expected = a + row
            m.shift(Foreign(a), row)
            assert_array_equal(a, expected)
            x = np.arange(5, 10)
            assert_array_equal(m.poke(Foreign(x[start:]), 2).to_numpy(), [5 + start, 12 + 2 * start])
            self.assertEqual(x[start + 2], 12 + 2 * start)

    def test_views(self):
        for name in ["transposed", "inner", "crossed", "uneven"]:
            with self.subTest(name):
                whole = RANDOM.random((21, 33))
                a, expected = VIEWS[name](whole), whole.copy()
                assert_array_equal(m.scaled(Foreign(a), 3).to_numpy(), 3 * a)
                VIEWS[name](expected)[:] = relaxed(a, 3)
                m.relax(Foreign(a), 3)
                assert_allclose(whole, expected, rtol=1e-14)

    def test_complex_results_among_several(self):
        a = RANDOM.random((5, 7)) + 1j * RANDOM.random((5, 7))
        turned, corner = m.turned(2j, on_device(a), 1)
        assert_allclose(turned.to_numpy(), 2j * a + 1)
        self.assertEqual(corner, a[0, 1])

    def test_a_fault_leaves_the_arguments_usable(self):
        x, at = on_device(np.arange(5.0)), np.zeros(LENGTH, np.int64)
        self.assertRaisesRegex(aptc.Fault, "index 5 ", m.gather, x, at + 5)
        assert_array_equal(m.gather(x, at + 4).to_numpy(), 4)

    def test_wrong_arguments(self):
        a, frozen = np.ones((2, 2)), np.ones((2, 2))
        frozen.flags.writeable = False
        windows = np.lib.stride_tricks.sliding_window_view(np.ones(9), 3)
        for error, message, function, *arguments in [
            (TypeError, "a is on a device; .*target='ptx'", kernels().scaled, on_device(a), 1),
            (TypeError, "a is on the device 'cuda', .* 'sim'", m.scaled, Foreign(a, (CUDA, 0)), 1),
            (ValueError, "a is on GPU 1", m.scaled, Foreign(a, (SIMULATOR, 1)), 1),
            (TypeError, "dtype float64, not float32", m.scaled, on_device(a.astype(np.float32)), 1),
            (TypeError, "a: aptc has no type", m.scaled, Foreign(a.astype(np.float16)), 1),
            (ValueError, "2 dimensions", m.scaled, on_device(a[0]), 1),
            (ValueError, "read-only", m.shift, Foreign(frozen), a[0]),
            (ValueError, "overlaps row", m.shift, Foreign(a), Foreign(a[1])),
            (ValueError, "those of no slice", m.scaled, Foreign(windows), 1),
            (TypeError, "no type for the dtype", on_device, ["text"]),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(error, message, function, *arguments)
