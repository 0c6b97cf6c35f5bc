"""Measures Guardian beside its baselines, and prints a Markdown table.

It exits with 1 if replay, the request counts, the burst or crowding miss their targets.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from bench import (
    bill,
    burst,
    check,
    cold_start,
    counts,
    crowding,
    gate,
    growth,
    organization,
    organization_trail,
    replay,
    verdict,
)
from bench.figures import TOOLS, Figure, table


def gate_figures(calls: int = 1000) -> Iterator[Figure]:
    for kind, (direct, gated) in gate.measure(calls).items():
        added = gated - direct
        target = f"at most {gate.TARGET_MS:g} ms more" if kind.startswith("unguarded") else ""
        measured = f"{gated:.2f} ms, **{added:+.2f} ms**"
        yield Figure(
            f"a call through the gate: {kind}", measured, f"{direct:.2f} ms", target, added <= gate.TARGET_MS
        )


ROWS: dict[str, Callable[[], Iterable[Figure]]] = {
    "replay": replay.usual,
    "tenfold": replay.tenfold,
    "shapes": replay.other_shapes,
    "growth": growth.figures,
    "repeats": growth.repeats,
    "accounts": organization_trail.figures,
    "verdict": verdict.figures,
    "requests": counts.figures,
    "cold-start": cold_start.figures,
    "burst": burst.figures,
    "crowding": crowding.figures,
    "check": check.beside_checkov,
    "check-growth": check.growth,
    "check-plans": check.many_plans,
    "gate": gate_figures,
    "organization": organization.figures,
    "bill": bill.figures,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these: {', '.join(ROWS)}")
    names = parser.parse_args(arguments).names or list(ROWS)
    if unknown := [name for name in names if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}. Choose from {', '.join(ROWS)}.")
    (TOOLS / "bench").mkdir(parents=True, exist_ok=True)
    figures: list[Figure] = []
    try:
        for name in names:
            print(f"{name}...", end=" ", file=sys.stderr, flush=True)
            began = time.monotonic()
            figures += ROWS[name]()
            print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
    finally:  # A row that fails must not take the others' figures with it.
        print(table(figures))
    return int(any(figure.must_hold and not figure.is_met for figure in figures))


if __name__ == "__main__":
    raise SystemExit(main())
