"""Do each kind of work once, so that forks of this process find its imports and tables ready."""

import gc
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.killing import load, processes
from benchmarks.killing.ledger import Ledger
from hardwon import Hardwon
from hardwon.server.app import create_app

with TemporaryDirectory() as folder, Hardwon(":memory:", embedder=None) as hardwon:
    for work in processes.WORK.values():
        work(hardwon, Ledger(Path(folder, "ledger")), random.Random(0))
    create_app(hardwon)
load.open_desk.cache_clear()
gc.freeze()
