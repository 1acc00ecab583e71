"""Tests that no secret stays in a page's markup."""

from html import escape, unescape
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.config.secrets import Secret, Secrets
from sitecrawler.extract.markup.masking import mask_markup


def masker(value):
    return Secrets([Secret(value, "${KEY}", quote(value), "key=")]).mask


@given(st.text("&<>\"'=/ a", max_size=5))
def test_a_secret_is_masked_in_text_and_links_however_it_is_escaped(middle):
    value = f"s3cr3t{middle}t0ken"
    template = '<p>1 &lt; 2: {}</p><a title="a > b" href="http://example.org/?a=1&amp;key={}">link</a>'
    masked = mask_markup(template.format(escape(value, quote=False), escape(value)), masker(value))
    assert unescape(masked) == unescape(template).format("${KEY}", "${KEY}")
    assert "1 &lt; 2" in masked


def test_a_secret_that_is_also_a_tag_name_leaves_the_tags_alone():
    markup = "<blockquote>words</blockquote>"
    assert mask_markup(markup, masker("blockquote")) == markup


@pytest.mark.parametrize(("markup", "value"), [("<p><b>s3cr3t</b>t0ken</p>", "s3cr3tt0ken"), ("key=<b>x1</b>", "x1")])
def test_markup_is_dropped_if_tags_divide_a_secret(markup, value):
    assert mask_markup(markup, masker(value)) is None
