"""Times screeline and its peers on the same work, interleaved, in one run."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController


@dataclass(frozen=True)
class Case:
    """One row of the table. `check` gets our result and each peer's, and says whether ours is as good, and how."""

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    check: Callable[[Any, dict[str, Any]], tuple[bool, str]]
    target: float | None = None  # the least ratio of the fastest peer's time to ours; None where only quality counts
    rounds: int = 3  # the best of this many counts; slow peers get 1
    warm_up: bool = True  # whether ours first runs once untimed, to compile and to fill the caches


@dataclass
class Timing:
    """The best time of one contender, its peak memory above the process's at the start, and its last result."""

    seconds: float = math.inf
    megabytes: float | None = None
    result: Any = None

    def add(self, work):
        """Run it once; or, if that is too short to trust, again and again for a moment."""
        self.result = None
        time.sleep(0.15)  # the last contender's idle threads may still be spinning
        before, began = _reset_peak(), time.perf_counter()
        while True:
            start = time.perf_counter()
            self.result = work()
            self.seconds = min(self.seconds, time.perf_counter() - start)
            if before is not None and self.megabytes is None:
                self.megabytes = _status("VmHWM") - before
            if time.perf_counter() - began > 0.3:
                return


HEADER = (
    "| work | ours, s | fastest peer | its time, s | ratio | target | MB, ours / peer | quality |\n"
    + "| --- " * 8
    + "|"
)


def measure(case: Case, quick: bool) -> tuple[bool, str]:
    """Whether the case meets its target and its check, and its row of the table."""
    ours, peers = Timing(), {name: Timing() for name in case.peers}
    if case.warm_up:
        case.ours()
    for turn in range(1 if quick else case.rounds):
        ours.add(case.ours)
        for name, work in case.peers.items():
            if turn < 2 or peers[name].seconds < 1.5 * min(peer.seconds for peer in peers.values()):
                peers[name].add(work)
    good, quality = case.check(ours.result, {name: peer.result for name, peer in peers.items()})
    cells, fast = [case.name, f"{ours.seconds:.3g}", "", "", "", "", _megabytes(ours)], True
    if peers:
        name, best = min(peers.items(), key=lambda peer: peer[1].seconds)
        ratio = best.seconds / ours.seconds
        fast = case.target is None or ratio >= case.target
        target = "" if case.target is None else f"{case.target:.3g}×" + ("" if fast else " MISSED")
        cells[2:] = name, f"{best.seconds:.3g}", f"{ratio:.3g}×", target, f"{_megabytes(ours)} / {_megabytes(best)}"
    return good and fast, "| " + " | ".join([*cells, quality + ("" if good else " FAILED")]) + " |"


def at_its_best(name, work):
    """A peer twice: some are several times faster when BLAS does not compete with their own threads."""
    blas = ThreadpoolController().select(user_api="blas")
    return {name: work, f"{name}, one BLAS thread": blas.wrap(limits=1)(work)}


def _megabytes(timing):
    return "" if timing.megabytes is None else f"{timing.megabytes:.0f}"


def _reset_peak():
    """Only Linux lets a process reset its peak of memory."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _status("VmRSS")


def _status(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
