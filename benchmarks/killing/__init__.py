"""The parts of `benchmarks.kills`: the load, the processes that carry it, their ledger, and the audit."""
