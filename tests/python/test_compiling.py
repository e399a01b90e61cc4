"""From text and files to modules."""

import doctest
import os
import re
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.testing import assert_array_equal

import aptc
from support import REPOSITORY

MAIN = 'p {\n  include "part"\n  export seq plus<T>(T[n] x) : T[n] { return x + STEP }\n}\n'


def constant(value):
    return f"p {{ export seq f() : Int {{ return {value} }} }}"


class Compiling(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, APTC_CACHE=str(self.folder / "cache")))

    def entries(self):
        return {entry.stat().st_ino for entry in self.folder.glob("cache/*/*")}

    def write_part(self, step):
        (self.folder / "part.apt").write_text(f"part {{ const STEP = {step} }}")

    def test_a_rejected_program_raises_with_its_diagnostics(self):
        with self.assertRaises(aptc.CompileError) as caught:
            aptc.compile("p {\n  export seq f(Int count) : Int { return cuont }\n}")
        self.assertRegex(str(caught.exception), r"(?s)^error\[A\d+\].*<string>:2:42.*return cuont.*\^{5}.*`count`")
        (diagnostic,) = caught.exception.diagnostics
        self.assertEqual((diagnostic["severity"], diagnostic["line"], diagnostic["column"]), ("error", 2, 42))

    def test_a_generic_export_may_be_rejected_for_one_type(self):
        m = aptc.compile("p { export seq low<T>(T[n] x) : T[n] { return x & 1 } }")
        self.assertRaisesRegex(aptc.CompileError, "x & 1", m.low, np.float64([3]))
        assert_array_equal(m.low(np.int32([2, 3])), [0, 1])
        self.assertRaisesRegex(aptc.CompileError, "what `T` is", aptc.compile, "p { export seq f<T>() : Void {} }")

    def test_warnings_come_from_the_cache_too(self):
        for _ in range(2):
            with self.assertWarnsRegex(aptc.CompileWarning, r"warning\[A110\]") as caught:
                self.assertEqual(aptc.compile(constant("abs(6) // 2\n").replace("return", "\nreturn")).f(), 6)
            self.assertEqual(caught.filename, __file__)

    def test_each_module_keeps_the_text_that_it_was_made_from(self):
        (self.folder / "p.apt").write_text("\ufeff" + MAIN, newline="\r\n")
        self.write_part(1)
        old = aptc.load(self.folder / "p.apt")
        self.write_part(2)
        new = aptc.compile(MAIN, filename=self.folder / "unsaved.apt")
        (self.folder / "part.apt").unlink()
        self.assertEqual((old.plus(np.int32([5]))[0], new.plus(np.int32([5]))[0]), (6, 7))
        self.assertRaisesRegex(aptc.CompileError, "cannot read .*part.apt", aptc.load, self.folder / "p.apt")

    def test_the_cache_holds_modules_and_instances(self):
        def run(**options):
            before = self.entries()
            result = aptc.compile(MAIN, filename=self.folder / "p.apt", **options).plus(np.arange(4)[::2])
            return list(result), len(self.entries() - before)

        self.write_part(1)
        self.assertEqual([run(), run(threads=3), run(strict_fp=True)], [([1, 3], 2), ([1, 3], 0), ([1, 3], 2)])
        self.write_part(2)
        self.assertEqual([run(cache=False), run()], [([2, 4], 0), ([2, 4], 2)])

    def test_options_reach_the_code(self):
        source = "p { export seq f(Double a, Double b, Double c) : Double { return a * b + c } }"
        a = 1 + 2.0**-30
        self.assertEqual(aptc.compile(source, strict_fp=True).f(a, a, -1), a * a - 1)

    def test_wrong_requests(self):
        for error, message, options in [
            (ValueError, "target must be", {"target": "gpu"}),
            (ValueError, "device goes with", {"device": "sim"}),
            (ValueError, "device must be", {"target": "ptx", "device": "tpu"}),
            (ValueError, "threads must be", {"threads": 0}),
            (ValueError, "no CPU that aptc knows", {"arch": "z80"}),
            (TypeError, "optimize", {"optimize": False}),
        ]:
            self.assertRaisesRegex(error, message, aptc.compile, constant(1), **options)
        self.assertRaisesRegex(FileNotFoundError, "absent.apt", aptc.load, self.folder / "absent.apt")
        self.assertRaisesRegex(TypeError, "aptc.load takes a path", aptc.compile, self.folder)

    def test_the_examples_in_the_manual(self):
        pages = [(REPOSITORY / page).read_text() for page in ("README.md", "docs/python.md")]
        sessions = ["".join(re.findall(r"^```pycon\n(.*?)^```", page, re.M | re.S)) for page in pages]
        for text in [*sessions, aptc.__doc__]:
            test = doctest.DocTestParser().get_doctest(text, {}, "the manual", None, 0)
            outcome = doctest.DocTestRunner().run(test)
            self.assertTrue(outcome.attempted > 0 and outcome.failed == 0)
