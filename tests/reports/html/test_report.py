"""The report, as Chromium shows it."""

import contextlib
import json
import shlex

import pytest

import samewise

MARKUP = "<img src=x onerror=alert(1)>"


@contextlib.contextmanager
def opened(browser, *paths):
    """A page for each file. None may ask for anything else, or break its own content security policy."""
    requests, complaints = [], []
    with browser.new_context() as context:
        context.on("request", lambda request: requests.append(request.url))
        context.on("console", lambda message: complaints.append(message.text))
        pages = [context.new_page() for _ in paths]
        for page, path in zip(pages, paths, strict=True):
            page.goto(path.as_uri(), timeout=120_000)
        yield pages
    assert (requests, complaints) == ([path.as_uri() for path in paths], [])


def test_each_kind_of_report_tells_its_story_and_markup_stays_text(browser, cli, csv_folder, tmp_path):
    csv_folder("a", t=f"id,<b>v</b>,n,day\n1,{MARKUP},1,mon\n2,b,2,mon\n3,c,3,tue\n", gone="id,n\n1,1\n")
    csv_folder("b", t="id,<b>v</b>,n,day\n1,,1,mon\n2,b ,9,mon\n")
    partitions = {"value": 2, "partition_by": "day", "expected_partitions": ["mon", "tue", "wed"]}
    checks = [
        {"rule": "minPartitionSize", "datastore": "a", "container": "t", "properties": partitions},
        {
            "rule": "notNull",
            "datastore": "b",
            "container": "t",
            "fields": ["<b>v</b>"],
            "description": MARKUP,
        },
        {"rule": "dataDiff", "datastore": "a", "container": "*", "properties": {"ref_datastore_name": "b"}},
        {"rule": "noSuchRule", "datastore": "a", "container": "t"},
    ]
    (tmp_path / "samewise.yaml").write_text(
        json.dumps({"datastores": {"a": "a", "b": "b"}, "checks": checks})
    )
    words = ["diff", "a/t.csv", "b/t.csv", "-k", "id", "--exclude", "n", "--explain", "--report", "diff.html"]
    assert cli(*words).exit_code == 1
    assert cli("diff", "a#*", "b", "--report", "tables.html").exit_code == 1
    assert cli("scan", "--report", "scan.html").exit_code == 2

    paths = [tmp_path / f"{name}.html" for name in ("diff", "tables", "scan")]
    with opened(browser, *paths) as (diff, tables, scan):
        assert [page.inner_text("h1") for page in (diff, tables, scan)] == [
            "Different",
            "Different",
            "Could not verify",
        ]
        assert [page.locator("img, b, script, [style]").count() for page in (diff, tables, scan)] == [0, 0, 0]
        assert diff.evaluate("getComputedStyle(document.querySelector('.verdict')).display") == "flex"
        assert "excluded: n" in diff.inner_text(".facts")
        assert f"Samewise {samewise.__version__}" in diff.inner_text(".facts")
        assert shlex.split(diff.inner_text("pre")) == ["samewise", *words]
        assert diff.inner_text(".bars").split() == ["<b>v</b>", "2"]
        assert "whitespace" in diff.inner_text(".findings")
        marked = [cell.removesuffix(" (differs)") for cell in diff.locator("td.differs").all_text_contents()]
        assert marked == [MARKUP, "NULL", "b", "b·"]
        assert diff.inner_text("[data-status=removed] .right td") == "missing"
        assert tables.locator(".list .badge").all_inner_texts() == ["missing", "different"]
        assert scan.locator(".chart g").evaluate_all("all => all.map(g => g.className.baseVal)") == [
            "within",
            "past",
            "absent",
        ]
        assert scan.inner_text("td.at-fault") == "NULL"


def test_the_command_that_repeats_a_diff_holds_no_password(cli, postgresql, csv_folder, tmp_path):
    postgresql.execute(
        "CREATE TABLE t AS SELECT 1 AS id, 2 AS n; "
        "CREATE ROLE auditor LOGIN PASSWORD 'open-sesame'; GRANT SELECT ON t TO auditor"
    )
    url, folder = postgresql.url_as("auditor", "open-sesame"), csv_folder("$(it's) b", t="id,n\n1,2\n")
    for left, right in (f"{url}#t", f"{folder}/t.csv"), (f"{url}#*", str(folder)):
        done = cli("diff", left, right, "--report", "page.html", "--format", "markdown")
        assert done.exit_code == 0
        assert "open-sesame" not in done.output + (tmp_path / "page.html").read_text()
        command = done.stdout.split("```sh\n")[1].split("\n```")[0]
        assert shlex.split(command)[2:4] == [left.replace(":open-sesame", ""), right]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--report", "page.pdf"], "--report writes HTML"),
        (["--report", "nowhere/page.html"], "does not exist"),
        (["--rows", "a/t.csv"], "--rows would overwrite a/t.csv, which is being read"),
        (["--repair", "shop.sqlite"], "--repair would overwrite shop.sqlite"),
        (["--rows", "out.csv", "--repair", "out.csv"], "which --rows writes"),
    ],
)
def test_an_output_that_would_do_harm_is_refused(cli, csv_folder, sqlite_file, options, complaint):
    csv_folder("a", t="id,n\n1,1\n")
    sqlite_file("shop.sqlite", "CREATE TABLE t (id INT, n INT)")
    done = cli("diff", "a/t.csv", "shop.sqlite#t", *options)
    assert done.exit_code == 2
    assert complaint in done.stderr


def test_the_library_writes_a_report_too(csv_folder, tmp_path):
    table = csv_folder("a", t="id,n\n1,1\n") / "t.csv"
    samewise.diff(table, table).write_report(tmp_path / "page.html")
    assert "<h1>Same</h1>" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("side", ["a", "a/*.csv", "**/t.csv"])
def test_a_file_of_a_folder_or_a_glob_is_not_overwritten(cli, csv_folder, side):
    folder = csv_folder("a", t="id,n\n1,1\n")
    csv_folder("b", u="id,n\n1,2\n")
    done = cli("diff", side, "b", "--rows", "a/t.csv")
    assert done.exit_code == 2
    assert "--rows would overwrite a/t.csv" in done.output
    assert (folder / "t.csv").read_text() == "id,n\n1,1\n"


def test_the_command_hides_the_constants_of_a_filter_that_a_later_one_overrides(cli, csv_folder):
    csv_folder("a", t="id,ssn\n1,x\n")
    filters = ["--where=ssn <> 'first'", "--where", "ssn <> 'second'", "--where", "id > 0"]
    done = cli("diff", "a", "a", *filters, "--mask", "ssn", "--format", "markdown")
    command = shlex.split(done.stdout.split("```sh\n")[1].split("\n```")[0])
    assert command[4:9] == ["--where=ssn <> ***", "--where", "ssn <> ***", "--where", "id > 0"]
