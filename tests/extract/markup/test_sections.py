"""Checks how a page is split at its headings, and where those stand in its text."""

import random

from sitecrawler.extract.markup.outline import find_outline
from sitecrawler.extract.markup.sections import find_section, split_sections
from tests.support.indexing import from_html, page

MANUAL = """
    <p>Contents</p><ul><li><a href="#one">One</a></li><li>Two &amp; more</li></ul>
    <div id="one"><div><h2>One<a href="#one">¶</a></h2></div><p id="inner">First.</p>
      <div><h3>Note</h3><p>Mind it.</p></div>
      <dl id="list"><dt>plain</dt><dd>No anchor.</dd><dt id="f"><code>f</code>(x)</dt><dd>Does it.</dd></dl></div>
    <a name="二"></a><h2 title="a > b">Two &amp; more</h2><p onclick="x()">Second.</p>
"""


def test_a_page_is_split_at_headings_and_at_terms_with_an_anchor():
    sections = split_sections(page(0, from_html(MANUAL)))
    assert [(section.title, section.fragment, section.text) for section in sections] == [
        ("", None, "Contents\nOne\nTwo & more"),
        ("One", "one", "One\nFirst.\nNote\nMind it.\nplain\nNo anchor."),
        ("f(x)", "f", "f(x)\nDoes it."),
        ("Two & more", "二", "Two & more\nSecond."),
    ]
    assert sections[-1].markup == '<a id="二"></a><h2>Two &amp; more</h2><p>Second.</p>\n'


def test_a_fragment_gives_its_section_with_the_subsections():
    stored = page(0, from_html(MANUAL))
    assert find_section(stored, "one") == find_section(stored, "inner")
    assert find_section(stored, "one").text.endswith("f(x)\nDoes it.")
    assert (find_section(stored, "%E4%BA%8C").title, find_section(stored, "absent")) == ("Two & more", None)


def test_a_page_without_markup_is_one_section():
    assert [section.text for section in split_sections(page(0, "a <b>\nc"))] == ["a <b>\nc"]


def test_a_heading_is_found_in_the_text_and_not_in_the_table_of_contents():
    fields = from_html(MANUAL)
    starts = [fields["text"][heading.start :][:18] for heading in find_outline(fields["markup"], fields["text"])]
    assert starts == ["One\nFirst.\nNote\nMi", "f(x)\nDoes it.\nTwo ", "Two & more\nSecond."]


def test_the_sections_of_any_markup_have_all_its_text_in_order():
    rng = random.Random(1)
    tags = "<h2>|</h2>|<h3 id=a>|</h3>|<dl>|<dt id=b>|<dd>|</dl>|<p>|<div id=c>|</div>|<br>|<a name=d>|</a>".split("|")
    for _ in range(200):
        fields = from_html("".join(rng.choice([*tags, f" w{n} ", f" w{n} ", "&lt;h2&gt;"]) for n in range(30)))
        texts = [section.text for section in split_sections(page(0, fields))]
        assert "".join("".join(texts).split()) == "".join(fields["text"].split())
        starts = [heading.start for heading in find_outline(fields["markup"] or "", fields["text"])]
        assert starts == sorted(starts)
