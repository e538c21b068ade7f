import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inbox.rich_text import rich_text

LINK = '<a href="{0}" target="_blank" rel="noreferrer">{0}</a>'


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("*bold* and _so_ ~gone~", "<strong>bold</strong> and <em>so</em> <s>gone</s>"),
        ("*_both_*", "<strong><em>both</em></strong>"),
        ("`*as is*`", "<code>*as is*</code>"),
        ("2*3*4 snake_case_name * spaced *", "2*3*4 snake_case_name * spaced *"),
        ("*<b>*", "<strong>&lt;b&gt;</strong>"),
        ("See https://a.example/_x_/y.", "See " + LINK.format("https://a.example/_x_/y") + "."),
        ("javascript:alert(1)", "javascript:alert(1)"),
    ],
)
def test_marks_and_links(text, html):
    assert rich_text(text, with_marks=True) == html


def test_search_marks_words_whatever_their_accents():
    assert rich_text("A AÇÃO *não* <i>", search="acao") == "A <mark>AÇÃO</mark> *não* &lt;i&gt;"


@given(st.lists(st.sampled_from([*"*_~` \n<>\"'&", "ab", "https://a.example/", "<script>"])).map("".join))
def test_only_its_own_tags_come_out_and_no_word_is_lost(text):
    html = rich_text(text, search="ab", with_marks=True)
    ours = r'</?(strong|em|s|code|mark|a)>|<a href="https://[^"<>]*" target="_blank" rel="noreferrer">'
    rest = re.sub(ours, "", html)
    assert not set(rest) & set("<>\"'")
    assert re.sub("[*_~`]", "", unescape(rest)) == re.sub("[*_~`]", "", text)
