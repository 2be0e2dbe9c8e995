import pytest

from hardwon import InputError
from hardwon.evals.saving import read_evaluation
from hardwon.files.jsonl import read_jsonl, stream_jsonl
from hardwon.files.lesson_files import from_toml

DIGITS = "9" * 5_000


@pytest.mark.parametrize("read", [read_jsonl, stream_jsonl, read_evaluation])
def test_json_with_a_number_too_long_to_read_is_refused_by_name(read, tmp_path):
    (path := tmp_path / "long.json").write_text(f'{{"score": {DIGITS}}}\n')

    with pytest.raises(InputError, match=r"long\.json"):
        list(read(path))


def test_a_file_of_lessons_with_a_number_too_long_to_read_is_refused():
    with pytest.raises(InputError, match="not valid TOML"):
        from_toml(f"lessons = {DIGITS}")
