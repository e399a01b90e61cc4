"""Makes a program from a seed. Its cases share nothing, so each can also run alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import statements
from expressions import expression
from scope import Scope
from terms import Term

CASES = 16


@dataclass(frozen=True)
class Case:
    name: str
    functions: list[str]
    lines: list[str]
    # Without one, the last line must fault.
    result: Term | None
    is_expression: bool = False

    def text(self) -> list[str]:
        shown = [f'write("{self.name}.npy", {{{self.result}}})'] if self.result else []
        return [*self.functions, f"seq {self.name}() : Void {{", *self.lines, *shown, "}"]

    def smaller(self) -> Iterator["Case"]:
        """One for each part of its expression, from the shortest."""
        if self.result and self.is_expression:
            for term in sorted([*self.result.descendants(), self.result], key=lambda term: len(term.text)):
                if not term.is_literal:
                    lines = needed(self.lines, term.text)
                    yield replace(self, functions=needed(self.functions, f"{lines} {term}"), lines=lines, result=term)


def needed(declarations: list[str], text: str) -> list[str]:
    """Those that `text` depends on. The first name in each is the one that it declares."""
    kept: list[str] = []
    for declaration in reversed(declarations):
        name = re.search(r"\b[af]\d[\d_]*", declaration)
        if name is None or re.search(rf"\b{name[0]}\b", text):
            kept.insert(0, declaration)
            text += f" {declaration}"
    return kept


def make_case(scope: Scope, name: str) -> Case:
    if scope.one_in(4):
        variable = scope.fresh(scope.shape(1), scope.element()).text
        for _ in range(scope.pick(1, 1, 2)):
            statements.statement(scope, variable)
        return Case(name, scope.functions, scope.lines, scope.variables[variable])
    result = expression(scope, scope.pick(1, 2, 2, 3, 4))
    return Case(name, scope.functions, scope.lines, result, is_expression=True)


def generate(seed: int, kinds: str) -> list[Case]:
    def case(number: int) -> Case:
        scope = Scope(f"{seed} {number}", str(number), kinds)
        if number < CASES:
            return scope.attempt(lambda: make_case(scope, f"case{number}"), 100)
        wrong = statements.fault(scope)
        return Case(f"case{number}", scope.functions, [*scope.lines, wrong], None)

    return [case(number) for number in range(CASES + 1)]


def program(cases: list[Case]) -> str:
    lines = ["arrays {", "var Int z = arg_count()", *(line for case in cases for line in case.text())]
    lines += ["seq main() : Void {", *(f"{case.name}()" for case in cases), "}", "}"]
    text, depth = "", 0
    for line in "\n".join(lines).splitlines():
        depth -= line == "}"
        text += "  " * depth + line + "\n"
        depth += line.endswith("{")
    return text
