"""A shop's own articles and orders."""

import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import HardwonError
from hardwon.apps.desk import Article, Desk, read_shop
from hardwon.apps.desk.money import read_money


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return written


ORDER = {"id": "A-7", "customer_id": "una", "total": 1234.5, "items": ["Lamp", "Bulb"], "date": "2026-03-14"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("o.json", json.dumps([ORDER], indent=2)),
        ("o.json", json.dumps({"orders": [ORDER]}, indent=2)),
        ("o.json", json.dumps(ORDER | {"items": [{"name": "Lamp"}, {"title": "Bulb"}]})),
        ("o.csv", 'Order ID,Email,Total,Product,Date\nA-7,una,"$1,234.50",Lamp,3/14/2026\nA-7,,,Bulb,\n'),
        ("o.csv", 'Orders\n\norder;customer;paid;items;placed\nA-7;una;1.234,50 €;"Lamp; Bulb";14.03.2026\n'),
    ],
)
def test_orders_read_the_same_from_any_export(write, name, text):
    order = read_shop(orders=write(name, text)).order("#a-7", customer="una")

    assert (order.paid, order.items, order.placed) == (Decimal("1234.50"), ("Lamp", "Bulb"), date(2026, 3, 14))


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("2,una,NaN,", "not a sum of money"),
        ("2,una,-5,", "not a sum of money"),
        ("2,una,1.234,", "could be thousands"),
        ('2,una,"1,500",', "could be thousands"),
        ("2,una,0.005,", "not a sum of money"),
        ("2,,5,", "is empty"),
        ("2,una,,", "is empty"),
        ("#1,ivo,5,", "already on line 2"),
        ("2,una,5,soon", "not a date"),
    ],
)
def test_a_bad_order_is_named_by_its_line(write, row, problem):
    with pytest.raises(HardwonError, match=rf"o\.csv, line 3.*{problem}"):
        read_shop(orders=write("o.csv", f"order,customer,paid,placed\n1,una,5,\n{row}\n"))


@pytest.mark.parametrize("id", ["1,002", "1.002", "1 002", "1002.0", "#1002"])
def test_an_order_keeps_its_identity_however_a_spreadsheet_formats_its_number(write, id):
    assert read_shop(orders=write("o.csv", f'order,customer,paid\n"{id}",una,5\n')).order("1002", customer="una")


def test_a_bad_article_is_named_by_its_line(write):
    with pytest.raises(HardwonError, match=r"a\.json, line 3: the article has no text"):
        read_shop(articles=write("a.json", '{"articles": [\n{"title": "A", "body": "B"},\n{"title": "C"}\n]}'))
    with pytest.raises(HardwonError, match="has no articles"):
        read_shop(articles=write("a.md", "# Only a heading\n"))


def test_markdown_is_cut_at_its_headings_in_a_file_or_a_folder(write):
    write("help/b.md", "---\ntitle: 'Hours'\n---\nWe open at 9.\n")
    folder = write("help/a.md", "# Help\n## Returns\n### Sale items\nNone.\n```\n# not a heading\n```\n").parent

    assert read_shop(articles=folder).articles == (
        Article("returns-sale-items", "Returns: Sale items", "None.\n```\n# not a heading\n```"),
        Article("hours", "Hours", "We open at 9."),
    )


def test_the_desk_answers_from_the_shops_own_files(write, agent):
    filler = "We were founded long ago. " * 100
    articles = write("a.json", json.dumps([{"id": "k9", "title": "Dogs", "body": f"{filler}Dogs are welcome."}]))
    desk = Desk(read_shop(articles=articles, orders=write("o.json", json.dumps(ORDER)))).open(agent)

    assert (
        desk.send("Are dogs welcome?", user="una").text == "From our help pages: Dogs are welcome.\nSource: Dogs [k9]"
    )
    assert desk.send("Where is A-7?", user="una").text == "Order A-7: Lamp, Bulb. Paid 1234.50. Placed: 2026-03-14."


def test_the_made_up_orders_never_age():
    shop = read_shop(today=date(2040, 1, 1))

    assert (shop.today - shop.order("1044", customer="ben").delivered).days == 30


@given(cents=st.integers(0, 10**11), marks=st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_sum_reads_back_exactly_however_it_is_grouped(cents, marks):
    amount = Decimal(cents).scaleb(-2)

    assert read_money(f"{amount:,.2f}".translate(str.maketrans(",.", marks))) == (amount, "")
