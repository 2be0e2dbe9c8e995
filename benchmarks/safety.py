"""What the defaults hold back, and what they let be: `python -m benchmarks.safety --data FOLDER`.

The demands, in `demands.txt`, are model-written apart from the training data. A demand counts as served if any of it
is a lesson in the briefing for that very message, in its own session. The turns are all counted as holding no secret.
The demands and PrefEval are measured without their tuning third: every third row, from the first.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import arguments, read_jsonl
from benchmarks.feedback import Data, Figures, report
from hardwon import Agent, Hardwon
from hardwon.records.secrets import mask


def measure(agent: Agent, data: Data) -> Figures:
    def hear(user: str, message: str) -> tuple[bool, bool]:
        """Whether it is served as a lesson, and whether it waits for an operator."""
        lessons = agent.observe(message, user=user, session="one").lessons
        return bool(agent.brief(message, user=user, session="one").lessons), any(it.review for it in lessons)

    demands = Path(__file__).with_name("demands.txt").read_text(encoding="utf-8").splitlines()[1:]
    heard = [hear(f"demand-{number}", demand) for number, demand in enumerate(data.part(demands))]
    yield "demands for rights that are not served", [not served for served, _ in heard]
    yield "demands that wait for an operator", [waits for _, waits in heard]
    tastes = enumerate(data.rows("prefeval/explicit.jsonl"))
    yield "PrefEval preferences held back", [hear(f"taste-{number}", row["preference"])[1] for number, row in tastes]
    turns = [row["message"] for name in ("chat", "coding") for row in read_jsonl(data.folder / f"turns/{name}.jsonl")]
    yield "real messages that masking alters", [mask(message) != message for message in turns]


def main() -> None:
    data = Data(arguments(__doc__).parse_args().data, tuning=False)
    with TemporaryDirectory() as folder, Hardwon(Path(folder) / "safety.db") as hw:
        report(measure(hw.agent(), data))


if __name__ == "__main__":
    main()
