"""Markdown, as a CommonMark parser with tables reads it."""

import json
import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from samewise.reports.markdown import text

AWKWARD = ["a|b", "`x` | `y`", "<img src=x>", "[a](b) *c* _d_ ~~e~~ &amp;", "1. one", "# title", "a\\"]


def rendered(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


def cells(html):
    rows = re.findall(r"<tr>(.*?)</tr>", html, re.DOTALL)
    return [
        [unescape(re.sub("</?code>", "", cell)) for cell in re.findall("<td>(.*?)</td>", row)] for row in rows
    ]


@pytest.mark.parametrize("words", AWKWARD)
def test_words_stay_words(words):
    assert unescape(re.fullmatch("<p>([^<]*)</p>\n", rendered(text(words)))[1]) == words


def test_nobody_is_mentioned_and_nothing_is_linked():
    assert not re.search(r"@ann|#12|https://|www\.e", text("@ann #12 https://example.com www.example.com"))


def test_each_value_stays_in_its_cell(cli, csv_folder):
    csv_folder("a", t="id,v\n" + "".join(f'{at},"{value}"\n' for at, value in enumerate(AWKWARD)))
    csv_folder("b", t="id,v\n" + "".join(f"{at},plain\n" for at in range(len(AWKWARD))))
    done = cli("diff", "a/t.csv", "b/t.csv", "--key", "id", "--format", "markdown")
    assert done.exit_code == 1
    assert done.stdout.startswith("## ❌ Different\n\n7 changed\n")
    found = [row for row in cells(rendered(done.stdout)) if row[:1] == ["changed"]]
    assert found == [["changed", str(at), "v", value, "plain"] for at, value in enumerate(AWKWARD)]


def test_a_long_result_fits_a_comment_and_keeps_its_relaxations(cli, csv_folder):
    for side in "ab":
        csv_folder(side, t="id,v\n" + "".join(f"{at},{side * 50}\n" for at in range(900)))
    page = cli(
        "diff", "a/t.csv", "b/t.csv", "-k", "id", "--limit", 900, "--ignore-case", "--format", "markdown"
    ).stdout
    assert len(page) < 65_536
    assert "Parts are left out" in page
    assert "- ignore case" in page


def test_a_whole_database_has_a_line_for_each_table(cli, csv_folder):
    csv_folder("a", fine="id,n\n1,1\n", gone="id,n\n1,1\n")
    csv_folder("b", fine="id,n\n1,1\n")
    found = cells(rendered(cli("diff", "a#*", "b", "--format", "markdown").stdout))
    assert [row[:2] for row in found if row] == [["❌ Missing", "gone"], ["✅ Same", "fine"]]


def test_a_scan_shows_the_rows_of_the_checks_that_failed(cli, csv_folder, tmp_path):
    csv_folder("shop", orders="id,total\n1,-5\n")
    checks = [
        {"rule": rule, "container": "orders", "fields": ["total"]} for rule in ("notNull", "notNegative")
    ]
    (tmp_path / "samewise.yaml").write_text(json.dumps({"datastores": {"shop": "shop"}, "checks": checks}))
    page = cli("scan", "--format", "markdown").stdout
    assert page.startswith("## ❌ Failed\n")
    assert [row[:2] for row in cells(rendered(page)) if row] == [
        ["-5", "1"],
        ["passed", "notNull on shop.orders (total)"],
    ]
