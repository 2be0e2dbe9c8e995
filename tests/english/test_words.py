import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.english.words import terms
from tests.search.stores import FACTS, Store


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Parking", "the parks"),
        ("bought", "buying"),
        ("Café", "cafe"),
        ("GRÖSSE", "größe"),
        ("the cat’s", "cats"),
        ("Отчёт", "отчеты"),
        ("ＰＤＦ", "pdf"),
    ],
)
def test_forms_of_a_word_give_one_term(one, other):
    assert terms(one) == terms(other)
    assert len(terms(one)) == 1


def test_code_keeps_its_marks():
    assert terms("C++, C# and C in src/app.py.") == ["c++", "c#", "c", "src", "app", "py", "src/app.py"]


def test_a_stem_is_not_mistaken_for_a_stop_word():
    assert terms("they will be willing") == ["will"]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("游泳", "我每周三晚上去游泳"),
        ("猫", "我家的猫很胖"),
        ("大阪", "来週の会議は大阪で行います"),
        ("отчёт", "Отчёт нужен к пятнице"),
        ("회의", "내일 회의가 있습니다"),
        ("किताब", "यह किताब नई है"),
        ("กาแฟ", "ฉันชอบกาแฟเย็น"),
        ("iphone", "我买了iPhone手机"),
        ("o'clock", "Lunch is at one o’clock"),
        ("check-in", "Hotel check-in opens late"),
        ("src/app.py", "The bug is in src/app.py"),
        ("C++", "Writes C++ at work"),
        ("note: urgent", "Left an urgent note"),
        ('"half quoted', "The price was half of what was quoted"),
        ("(draft", "The draft is ready"),
        ("salt AND", "Needs more salt"),
        ("NOT", "Do NOT ring the bell"),
    ],
)
def test_words_in_any_script_or_syntax_find_their_memory(query, text):
    rivals = ["Writes C at work", "Please check the oven", "The app has a src folder and a py file"]
    assert Store(None, [text, *FACTS, *rivals]).texts(query)[0] == text


@pytest.mark.parametrize("query", ["", "  ", "*", "???"])
def test_a_query_with_no_words_finds_nothing(encoder, query):
    assert Store(encoder, ["Anything at all ??? *"]).search(query) == []


@pytest.mark.parametrize("unit", ["a", "a.", "a'", "+", "\u0301\u0323", "游"])
def test_a_very_long_run_of_one_pattern_is_read_to_its_end(unit):
    assert terms(unit * (250_000 // len(unit)) + "!tamarind")[-1] == "tamarind"


@given(st.text(), st.text())
def test_a_space_separates_terms(one, other):
    assert terms(f"{one} {other}") == terms(one) + terms(other)
