import csv
import io
import json
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.files import text as text_module
from hardwon.files.jsonl import read_jsonl
from hardwon.files.tables import Column, read_table
from hardwon.records.errors import InputError

COLUMNS = [Column("task", ["message", "text"], option="--task"), Column("expected", ["queue"], option="--expected")]
ROWS = [("Café bill, €40 – it’s wrong", "billing"), ('It says "no"; why?', "sign-in"), ("Größe ändern", "7")]


def delimited(rows=ROWS, header=("message", "queue"), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return out.getvalue()


def write(folder, content, name="t.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def pairs(path, columns=COLUMNS):
    return [(row.cells["task"], row.cells["expected"]) for row in read_table(path, columns).rows]


OBJECTS = [{"message": task, "queue": 7.0 if answer == "7" else answer} for task, answer in ROWS]
SPELLINGS = {
    "semicolons.csv": delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "pipes.txt": delimited(delimiter="|"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "windows.csv": delimited(lineterminator="\r\n").encode("cp1252"),
    "mac.csv": delimited(lineterminator="\r"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "titled.csv": "Ticket export\nMade:,today\n\n" + delimited() + ",\n  \n",
    "hinted.csv": "sep=;\n" + delimited(delimiter=";"),
    "headings.CSV": delimited(header=(" MESSAGE ", "Queue:")),
    "joined.csv": delimited(ROWS[:1]) + delimited(ROWS[1:]),
    "padded.csv": delimited([(f" {task.replace(' ', chr(160))}\0", answer) for task, answer in ROWS]),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "array.json": json.dumps(OBJECTS, indent=2),
    "unnamed": "\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_table_reads_the_same(tmp_path, name):
    assert pairs(write(tmp_path, SPELLINGS[name], name)) == ROWS


def test_an_accent_far_into_a_plain_file_is_read(tmp_path):
    path = write(tmp_path, delimited([("plain words " * 20, "a")] * 1_000 + [("café", "b")]))
    assert pairs(path)[-1] == ("café", "b")


def test_a_spreadsheet_is_read_from_the_sheet_with_the_columns_and_keeps_its_row_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Tickets")
    sheet["B2"] = "March"
    for row in [("message", "queue"), *ROWS[:2], (ROWS[2][0], 7)]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")

    assert pairs(tmp_path / "t.xlsx") == ROWS
    assert [row.line for row in read_table(tmp_path / "t.xlsx", COLUMNS).rows] == [4, 5, 6]


def test_rows_keep_their_line_and_their_other_cells(tmp_path):
    table = read_table(write(tmp_path, 'id,message,queue\n1,"two\nlines",a\n\n2,one,b\n'), COLUMNS)
    assert [(row.line, row.others) for row in table.rows] == [(2, {"id": "1"}), (5, {"id": "2"})]


def test_a_chosen_heading_beats_the_usual_ones(tmp_path):
    path = write(tmp_path, "message,Long Form,queue\nshort,long,a\n")
    assert pairs(path, [Column("task", ["message"], chosen="long_form"), COLUMNS[1]]) == [("long", "a")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "t.csv is empty"),
        ("t.csv", "message,queue\n", "no rows"),
        ("t.csv", "Export\nmessage,owner\na,b\n", "Its columns are: 'message', 'owner'. Say which to use with --exp"),
        ("t.csv", "message,queue,queue\na,b,c\n", "two columns are named 'queue'"),
        ("t.csv", 'message,queue\na,b\n"open,b\nc,d\n', "line 3: a quotation mark"),
        ("t.csv", "message,queue\na,b\nc,d\nhello, there,b\n", "line 4: the header has 2 cells but this row has 3"),
        ("t.csv", "message,queue\na,b\ncut sho", "line 3: the header has 2 cells but this row has 1"),
        ("t.csv", "message,queue\nc,d\n" + "x" * 250_001 + ",b\n", "line 3, column 'message' has 250,001 characters"),
        ("t.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a text file"),
        ("t.xlsx", "message,queue\na,b\n", "cannot be read as a spreadsheet"),
        ("t.jsonl", '{"message": "a", "queue": "b"}\n{"message": "a', "line 2: this is not valid JSON"),
        ("t.jsonl", '{"message": "a\\u0000b", "queue": "b"}', "line 1, column 'message' holds the character U+0000"),
        ("t.jsonl", '{"message": "\\ud83d", "queue": "b"}', "U+D83D"),
        ("t.jsonl", '{"message": "a"}\n7\n', "line 2: '7' is not a JSON object"),
        ("t.jsonl", '{"a":' * 100_000, "nested too deeply"),
        ("t.json", "[]", "t.json is empty"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_gets_one_message_that_says_where(tmp_path, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(write(tmp_path, content, name), COLUMNS)


def test_a_missing_or_oversized_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / "none.csv", COLUMNS)
    monkeypatch.setattr(text_module, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read_table(write(tmp_path, delimited()), COLUMNS)


def test_json_objects_come_with_the_line_they_start_on(tmp_path):
    path = write(tmp_path, '{"a": 1}\n\n{\n "a": "x\u2028y"\n}\n{"a": 3}', "t.jsonl")
    assert list(read_jsonl(path)) == [(1, {"a": 1}), (3, {"a": "x\u2028y"}), (6, {"a": 3})]


cells = st.text("ab ,;|\t\n\"'é", min_size=1, max_size=12).map(lambda text: f"x{text}y")


@given(rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=6), separator=st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_wrote_reads_back(tmp_path_factory, rows, separator):
    assert pairs(write(tmp_path_factory.mktemp("table"), delimited(rows, delimiter=separator))) == rows
