"""Measure how much the briefing helps a language model on Banking77 test rows.

The training rows are replayed with no model. The model then answers evenly spaced test rows with and without the
briefing, choosing among the same 77 answers in both arms. The prompt was tried out on training rows only.
"""

from dataclasses import replace

from benchmarks.data import arguments
from hardwon import Hardwon
from hardwon.cli.replay_display import progress_on_stderr
from hardwon.llm import LanguageModel
from hardwon.records.replays import TableReplay
from hardwon.replay import ReplayOptions, replay


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", default="smollm2-360m", help="a Pydantic AI model name, or the server's name for it")
    parser.add_argument("--base-url", help="an OpenAI-compatible server, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--rows", type=int, default=100, help="how many test rows the model answers")
    parser.add_argument("--limit", type=int, help="replay only this many training rows")
    parser.add_argument("--db", default=":memory:", help="a database to keep, which saves the replay next time")
    given = parser.parse_args()
    folder = given.data / "banking77"
    options = ReplayOptions(test=folder / "test.csv", shuffle=1, limit=given.limit, model_rows=given.rows)
    with Hardwon(given.db) as hardwon, progress_on_stderr() as progress:
        # A small model on a CPU reads a prompt slowly.
        model = LanguageModel(given.model, base_url=given.base_url, timeout=600)
        result = replay(replace(hardwon.agent()._env, model=model), folder / "train.csv", options, progress=progress)
    if not isinstance(result, TableReplay) or (arms := result.model) is None:
        parser.error("--rows must be at least 1")
    gain = 100 * (arms.with_briefing - arms.without_briefing)
    print(
        f"{result.rows:,} rows replayed; the suggestion alone is right on {result.test_accuracy:.1%} of all test rows"
    )
    print(f"{arms.name} on {arms.rows} test rows, with {arms.failures} unusable answers counted as wrong:")
    print(f"{arms.without_briefing:.0%} without the briefing, {arms.with_briefing:.0%} with it: {gain:+.0f} points")


if __name__ == "__main__":
    main()
