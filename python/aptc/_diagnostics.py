"""What the compiler has to say about a program."""

from typing import Any


class CompileError(Exception):
    """The program was rejected. The message is what `aptc check` prints."""

    def __str__(self) -> str:
        return str(self.args[0]).rstrip()

    @property
    def diagnostics(self) -> list[dict[str, Any]]:
        """The errors and warnings, each with the keys of `aptc check --message-format json`."""
        import json

        return list(json.loads(self.args[1]))


class CompileWarning(UserWarning):
    """The program was accepted, but `aptc check` warns of something."""
