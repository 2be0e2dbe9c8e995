"""What `hardwon replay` prints for real conversations: `python -m benchmarks.replayed --data FOLDER`.

Each random turn becomes a conversation of its own user: the reply, then the message. Each airline run gets a user too.
It lists every lasting lesson, since only reading them shows whether the person would want them kept.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import arguments, read_jsonl
from hardwon import Hardwon
from hardwon.records.replays import ChatReplay


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--all", action="store_true", help="also the turns that were picked for their wording")
    options = parser.parse_args()
    turns = [row for name in ("chat", "coding") for row in read_jsonl(options.data / f"turns/{name}.jsonl")]
    opening = {"role": "user", "content": "Hello"}
    logs = {
        "turns": [
            {
                "user": f"{row['label']}-{number}",
                "messages": [
                    opening,
                    {"role": "assistant", "content": row["reply"] or "Hello"},
                    {"role": "user", "content": row["message"]},
                ],
            }
            for number, row in enumerate(turns)
            if options.all or row["sample"] == "random"
        ],
        "airline": [
            row | {"user": f"task-{row['task_id']}-{row['trial']}"}
            for row in read_jsonl(options.data / "tau_airline/episodes.jsonl")
        ],
    }
    with TemporaryDirectory() as folder, Hardwon(Path(folder) / "replayed.db") as hw:
        for name, lines in logs.items():
            (path := Path(folder, f"{name}.jsonl")).write_text("\n".join(map(json.dumps, lines)))
            found = hw.agent(name).replay(path)
            assert isinstance(found, ChatReplay)
            counts = f"{len(found.lessons)} lasting, {len(found.unconfirmed)} unconfirmed, {len(found.facts)} facts"
            print(f"{name}: {found.rows:,} conversations; {counts}")
            for lesson in found.lessons:
                print(f"  {lesson.user} ({lesson.status}, {lesson.confidence}): {lesson.text!r}")


if __name__ == "__main__":
    main()
