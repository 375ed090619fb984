"""In the worker: whatever was left unseeded draws the same numbers on every run."""

import contextlib
import os
import random
import sys
import zlib
from collections import Counter
from types import FrameType
from typing import Any

_seed_as_given = random.Random.seed


class Entropy:
    """Stands in for the system's, which Python and NumPy seed their generators from."""

    def __init__(self, seed: int) -> None:
        self._seed, self._step = str(seed), ""
        self._draws: Counter[str] = Counter()

    def install(self) -> None:
        with contextlib.suppress(ImportError):
            # Loaded now, so that it makes no difference whether the template had done so.
            import numpy.random

            numpy.random.seed(int.from_bytes(self._draw("numpy", 4)))

        def seed(generator: random.Random, /, a: Any = None, version: int = 2) -> None:
            _seed_as_given(generator, self._urandom(32) if a is None else a, version)

        # NumPy asks `secrets`, and that asks this.
        vars(random)["_urandom"] = self._urandom
        random.Random.seed = seed  # type: ignore[assignment]
        random.seed = vars(random)["_inst"].seed
        random.seed(self._draw("random", 32))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._count_fork, after_in_child=self._branch)

    def fork(self) -> int:
        """A fork that changes what neither process goes on to draw."""
        before = self._seed, self._draws.copy(), random.getstate()
        pid = os.fork()
        self._seed, self._draws, state = before
        random.setstate(state)
        return pid

    def begin(self, step: str) -> None:
        """Each cell has draws of its own, so it makes no difference which others have run."""
        self._draws[step] += 1
        self._step = f"{zlib.crc32(step.encode(errors='replace'))} {self._draws[step]}"

    def _urandom(self, size: int) -> bytes:
        # Each function has its own series, so what a library draws on import shifts no other.
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_globals.get("__name__") in (__name__, "random", "secrets"):
            frame = frame.f_back
        caller = f"{frame.f_globals.get('__name__')} {frame.f_code.co_name}" if frame else ""
        return self._draw(f"{self._step} {caller}", size)

    def _draw(self, series: str, size: int) -> bytes:
        self._draws[series] += 1
        return random.Random(f"{self._seed} {series} {self._draws[series]}").randbytes(size)

    def _count_fork(self) -> None:
        self._draws["fork"] += 1

    def _branch(self) -> None:
        """The notebook's own child processes must differ from it, and from each other."""
        self._seed += f".{self._draws['fork']}"
        random.seed()
