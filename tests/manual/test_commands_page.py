from tests.manual.commands_page import PAGE, commands_page


def test_the_page_of_commands_is_current():
    assert PAGE.read_text(encoding="utf-8") == commands_page(), "Run: python -m tests.manual.commands_page"
