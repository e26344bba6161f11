"""Seeds the random numbers that the script itself draws, and leaves those of packages alone.

How a package uses random numbers changes between its releases. Seeded, such values would look like
a change of behaviour. Unseeded, they vary from run to run, and so are known for noise.
"""

import sys

MYPY = False
if MYPY:
    from typing import Any, List

GENERATORS = {"random": "Random", "numpy.random": "RandomState"}


class OwnDraws(object):
    def __init__(self, path, functions):
        # type: (str, List[str]) -> None
        self.path, self.functions = path, functions
        self.waiting = dict(GENERATORS) if functions else {}

    def watch(self):
        # type: () -> None
        """Does nothing until something has imported one of those modules."""
        for name, kind in list(self.waiting.items()):
            module = sys.modules.get(name)
            if hasattr(module, kind) and hasattr(module, "seed"):
                del self.waiting[name]
                generator = getattr(module, kind)(0)
                for function in map(str, self.functions):
                    if hasattr(module, function) and hasattr(generator, function):
                        self.divert(module, function, getattr(generator, function))

    def divert(self, module, name, seeded):
        # type: (Any, str, Any) -> None
        real = getattr(module, name)

        def draw(*arguments, **keywords):
            # type: (Any, Any) -> Any
            is_own = sys._getframe(1).f_code.co_filename == self.path
            return (seeded if is_own else real)(*arguments, **keywords)

        draw.__name__ = draw.__qualname__ = name
        draw.__module__ = module.__name__
        vars(draw)["__self__"] = getattr(real, "__self__", None)
        setattr(module, name, draw)
