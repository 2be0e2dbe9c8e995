"""Kill writers, servers and workers under load, crash PostgreSQL and fill the disk. Then audit what is stored.

Every caller notes in a file what it tries and what is acknowledged, and the desk's bank notes each payment. Half of the
kills come at a random moment, and half wait for an open write. A kill or a crash spares the operating system's cache,
so this says nothing of power cuts. The full disk is a small tmpfs, which only root may mount.

    python -m benchmarks.kills [--kills 200] [--seed 0]
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figures import Figure, print_table
from benchmarks.killing import audit
from benchmarks.killing.ledger import Ledger
from benchmarks.killing.processes import Member, Site, processes
from tests.postgres import QUICK, Cluster, cluster


@dataclass(slots=True)
class Run:
    """What befell one database, and what the audit found."""

    site: Site
    members: list[Member]
    kills: Counter[str] = field(default_factory=Counter)
    in_call: int = 0
    in_write: int = 0
    faults: list[str] = field(default_factory=list)

    def count(self, event: str) -> int:
        return sum(line.event == event for line in self.site.ledger.lines())

    def promotions(self) -> int:
        return len({line.subject for line in self.site.ledger.lines() if line.step == "promote"})

    def wait_for_all(self) -> None:
        """Until every process has done one more piece of work."""
        for member, before in [(member, member.finished) for member in self.members]:
            member.wait_until(lambda: member.finished > before)  # noqa: B023  (it is called at once)


@contextmanager
def under_load(db: str, ledger: Path, *, each: int = 2) -> Iterator[Run]:
    with processes(db, Ledger(ledger), each) as (site, members):
        run = Run(site, members)
        run.wait_for_all()
        yield run
        run.wait_for_all()
    run.faults = audit.faults(db, site.ledger)


def kill(run: Run, count: int, chance: random.Random) -> None:
    places = [place for place, member in enumerate(run.members) if member.role != "client"]
    for number in range(count):
        place = places[number % len(places)]
        victim = run.members[place]
        victim.wait_until(lambda: victim.finished)  # noqa: B023
        time.sleep(chance.uniform(0, 0.3))
        aimed = chance.random() < 0.5
        victim.wait_until(lambda: victim.in_write if aimed else victim.in_call)  # noqa: B023
        victim.kill()
        run.kills[victim.role] += 1
        run.in_call += victim.in_call or victim.in_write
        run.in_write += victim.in_write
        run.members[place] = Member(victim.role, run.site, chance.random())


def crash(run: Run, server: Cluster, count: int, chance: random.Random) -> None:
    """No process is started again: each has to find its own way back."""
    for _ in range(count):
        time.sleep(chance.uniform(0, 1))
        server.stop()
        server.start()
        run.wait_for_all()


def fill(run: Run, disk: Path) -> None:
    """Leave no room until writes have been refused for a while, and then give it back."""
    ballast, refused, deadline = disk / "ballast", run.count("refused"), time.monotonic() + 60
    with ballast.open("wb", buffering=0) as file:
        while run.count("refused") < refused + 12 and time.monotonic() < deadline:
            with suppress(OSError):
                while file.write(bytes(2**16)):
                    pass
            time.sleep(0.2)
    time.sleep(2)
    ballast.unlink()


@contextmanager
def small_disk(megabytes: int) -> Iterator[Path | None]:
    with TemporaryDirectory(prefix="hardwon-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
            yield None
            return
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", folder], check=True)


def figures(data: Path, *, kills: int = 200, seed: int = 0) -> Iterator[Figure]:
    chance = random.Random(seed)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with under_load(str(folder / "killed.db"), folder / "1") as run:
            kill(run, kills // 2, chance)
        yield _of_kills("SQLite", run)
        with cluster(**QUICK) as server, under_load(server.url, folder / "2") as run:
            kill(run, kills - kills // 2, chance)
        yield _of_kills("PostgreSQL", run)
        with cluster(**QUICK) as server, under_load(server.url, folder / "3") as run:
            crash(run, server, 5, chance)
        yield _of_outage("5 crashes of PostgreSQL under load", run)
        yield _on_full_disk("SQLite", 32, _fill_sqlite, folder / "4")
        yield _on_full_disk("PostgreSQL", 256, _fill_postgresql, folder / "5")
    yield _of_model()


def _fill_sqlite(disk: Path, ledger: Path) -> Run:
    with under_load(str(disk / "full.db"), ledger) as run:
        fill(run, disk)
    return run


def _fill_postgresql(disk: Path, ledger: Path) -> Run:
    with cluster(inside=disk) as server, under_load(server.url, ledger) as run:
        fill(run, disk)
        # With no room for its log, PostgreSQL stops, and stays down until it is started.
        if not (server.data / "postmaster.pid").exists():
            server.start()
    return run


def _on_full_disk(database: str, megabytes: int, fill_it: Callable[[Path, Path], Run], ledger: Path) -> Figure:
    what = f"a full disk under load, {database}"
    with small_disk(megabytes) as disk:
        if disk is None:
            return Figure(what, "not run: a tmpfs cannot be mounted")
        return _of_outage(what, fill_it(disk, ledger))


def _of_kills(database: str, run: Run) -> Figure:
    what = f"{run.kills.total()} kills of {', '.join(f'{role}s' for role in run.kills)}, {database}"
    return _figure(what, f"{run.in_call} inside a call, {run.in_write} inside a write", run)


def _of_outage(what: str, run: Run) -> Figure:
    refused = run.count("refused")
    return _figure(what, f"{refused:,} calls refused, then every process recovered", run)


def _figure(what: str, harm: str, run: Run) -> Figure:
    for fault in run.faults:
        print(fault, file=sys.stderr)
    done = f"{run.count('paid'):,} refunds and {run.promotions():,} promotions"
    measured = f"{harm}; {len(run.faults)} faults in {run.count('acknowledged'):,} acknowledged writes, {done}"
    return Figure(what, measured)


def _of_model(examples: int = 40) -> Figure:
    command = [sys.executable, "-m", "tests.postgres", sys.executable, "-m", "pytest", "-q", "tests/api/test_model.py"]
    ran = subprocess.run(
        command, env=os.environ | {"HARDWON_TEST_EXAMPLES": str(examples)}, capture_output=True, text=True
    )
    agrees = ran.returncode == 0 and "skipped" not in ran.stdout
    if not agrees:
        print(ran.stdout, ran.stderr, file=sys.stderr)
    what = f"a stateful test against a simple model, {examples} runs of up to 50 steps on each database"
    return Figure(what, "agrees" if agrees else "fails")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print_table(figures(Path(), kills=options.kills, seed=options.seed))


if __name__ == "__main__":
    main()
