"""`%%aptc` in IPython, and the notebook among the examples."""

import contextlib
import io
import json
import os
import tempfile
import unittest
from unittest import mock

from IPython.core.interactiveshell import InteractiveShell

from support import REPOSITORY


class Notebook(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        profile = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.enterClassContext(mock.patch.dict(os.environ, IPYTHONDIR=profile))
        cls.enterClassContext(contextlib.chdir(REPOSITORY / "examples"))
        with mock.patch("IPython.core.history.HistoryAccessor.enabled", False):
            cls.shell = InteractiveShell.instance(colors="nocolor")

    def run_cell(self, source, succeeds=True):
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(output):
            outcome = self.shell.run_cell(source)
        self.assertEqual(outcome.success, succeeds, output.getvalue())
        return output.getvalue()

    def test_the_example_prints_what_it_has_stored(self):
        cells = json.loads((REPOSITORY / "examples/heat.ipynb").read_text())["cells"]
        code = [cell for cell in cells if cell["cell_type"] == "code"]
        self.assertGreater(len(code), 3)
        for cell in code:
            printed = self.run_cell("".join(cell["source"]))
            if "varies" not in cell["metadata"].get("tags", []):
                self.assertEqual(printed, "".join(line for output in cell["outputs"] for line in output["text"]))

    def test_a_cell_can_be_edited_and_run_again(self):
        self.run_cell("%load_ext aptc")
        for flags, value in [("", 1), ("--target ptx --device sim --strict-fp --threads 2", 2)]:
            self.run_cell(f"%%aptc {flags}\nown {{ export seq f() : Int {{ print({{{value}}})  return 1{value} }} }}")
            self.assertEqual(self.run_cell("print(f(), own.f is f)"), f"{value}\n1{value} True\n")
        message = self.run_cell("%%aptc\nown {\n  export seq f() : Int { return x }\n}", succeeds=False)
        self.assertRegex(message, r"(?s)^error\[A\d+\].*<cell>:3:33")
        self.assertNotIn("Traceback", message)
        self.assertIn("--colour", self.run_cell("%%aptc --colour\nown {}", succeeds=False))
        self.assertIn("seq f() : Int", self.shell.object_inspect_text("f"))
