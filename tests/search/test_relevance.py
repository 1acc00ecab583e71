"""Checks, on every back end, which page and section come first, and how a query is relaxed."""

import pytest

from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters, SortOrder
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.results import HitSection, Relaxation
from tests.support.indexing import fill, found, from_html, numbers, search


@pytest.fixture
def index(backend, tmp_path):
    return open_index(backend | {"SITECRAWLER_DATA": tmp_path})


GUIDE = f"""
    <h1>Birds of the marsh</h1><p>Each has a nest.</p>
    <section id="herons"><h2>Herons</h2><p>A heron wades. {"It is grey. " * 40}</p></section>
    <h2><a name="琵鹭"></a>Spoonbills</h2><p>They build a nest of reeds.</p>
    <h2>Visiting</h2><p>Bring boots.</p>
"""


def test_a_hit_leads_to_its_section_with_a_snippet_from_it(index):
    fill(index, from_html(GUIDE))
    hits = [search(index, text).hits[0] for text in ("heron", "nest reeds", "boots", "marsh birds", "each")]
    assert [hit.section for hit in hits] == [
        HitSection("Herons", "0#herons", "herons"),
        HitSection("Spoonbills", "0#%E7%90%B5%E9%B9%AD", "琵鹭"),
        HitSection("Visiting", "0", None),
        None,
        None,
    ]
    assert hits[0].snippet.highlight("<", ">").startswith("A <heron> wades.")
    assert hits[1].snippet.highlight("<", ">") == "They build a <nest> of <reeds>."


def test_the_page_that_defines_a_name_comes_first(index):
    pages = [
        f"<h1>Print or save a report</h1><p>{'Call print to print it. ' * 20}</p>",
        '<h1>Print reports</h1><dl><dt id="report.Report.print">print(file)</dt><dd>Print the report.</dd></dl>',
        f'<h1>Functions</h1><p>{"Other words. " * 900}</p><dl><dt id="print">print(*objects)</dt><dd>Write.</dd></dl>',
    ]
    fill(index, *map(from_html, pages), *["print " * 9] * 60)
    assert (found(index, "print")[0], search(index, "print").hits[0].section.fragment) == (2, "print")


def test_a_word_with_its_punctuation_comes_before_the_bare_word(index):
    fill(index, "By force. " + "word " * 99 + "Use --force here.", *["force, force and force"] * 60)
    assert search(index, "--force").hits[0].snippet.highlight("<", ">").endswith("Use --<force> here.")


def test_a_page_that_explains_comes_before_an_index_that_only_links(index):
    links = "".join(f'<p><a href="/{n}">{"upsert" if n < 3 else "other"} entry</a></p>' for n in range(80))
    fill(index, from_html(f"<h1>Index</h1>{links}"), from_html(f"<h1>Insert</h1><p>An upsert. {'More. ' * 150}</p>"))
    assert found(index, "upsert") == [1, 0]


PAGES = [
    {"title": "Vacuum", "text": "The vacuum command frees the space of materialized views."},
    {"title": "Backups", "text": "To restore a backup, run pg_restore_all. See ZB-2026-0417."},
    {"title": "Diary", "text": "How do I cook? I restore chairs. " + "More words. " * 300 + "A backup plan."},
    {"title": "账户", "text": "如果忘记了 root 的密码，可以重设密码。"},
    {"title": "公告", "text": "学校空调采购项目"},
    {"title": "学校的空调", "text": "空调的采购由学校负责。学校，空调，采购。"},
]
RELAXED = [
    ("vaccum", 0, Relaxation(corrected={"vaccum": "vacuum"})),
    ("materailized views", 0, Relaxation(corrected={"materailized": "materialized"})),
    ("materiali", 0, Relaxation(completed=("materiali",))),
    ("pg_restroe_all", 1, Relaxation(corrected={"pg_restroe_all": "pg_restore_all"})),
    ("vacuum zzzzzz", 0, Relaxation(ignored=("zzzzzz",))),
    ("vacuum chairs", 0, Relaxation(is_partial=True)),
    ("How do I restore a backup?", 1, Relaxation(1, ignored=("How", "do", "I", "a"), is_partial=True)),
    (
        "忘记root密码怎么办",
        3,
        Relaxation(ignored=("怎么办",), split={"忘记root密码怎么办": ("忘记", "root", "密码")}, is_partial=True),
    ),
]


def test_typos_prefixes_and_questions_find_their_page_and_say_how(index):
    fill(index, *PAGES)
    results = [(text, search(index, text, relax=True)) for text, _, _ in RELAXED]
    assert [(text, numbers(each)[0], each.relaxation) for text, each in results] == RELAXED
    assert [found(index, text) for text, _, relaxation in RELAXED if not relaxation.exact_total] == [[]] * 7


def test_a_chinese_run_finds_exactly_its_substring_first(index):
    fill(index, *PAGES)
    results = search(index, "学校空调采购", relax=True)
    assert (numbers(results), results.relaxation.exact_total) == ([4, 5], 1)


def test_what_is_found_quoted_excluded_or_numbered_is_not_relaxed(index):
    fill(index, *PAGES)
    totals = {"vacuum": 1, "空调采购": 1, '"vaccum"': 0, "title:vaccum": 0, "ZB-2026-0418": 0, "vaccum -views": 0}
    results = {text: search(index, text, relax=True) for text in totals}
    assert {text: each.total for text, each in results.items()} == totals
    assert [each.relaxation for each in results.values()] == [None] * len(totals)


def test_sorted_by_date_a_question_needs_all_its_words_if_a_page_has_them(index):
    fill(index, "restore the backup", "restore chairs")
    query = parse_query("how do I restore a backup", SearchFilters(), SortOrder.NEWEST)
    assert numbers(searcher.search(index, query, 9, relax=True)) == [0]


def test_paging_a_relaxed_query_gives_each_hit_once_with_falling_scores(index):
    fill(index, *({"title": "grey heron"} for _ in range(70)), "grey heron nest " + "word " * 900, *["nest"] * 20)
    hits = [
        hit for offset in range(0, 100, 10) for hit in search(index, "grey heron nest", 10, offset, relax=True).hits
    ]
    pages, scores = [hit.page_id for hit in hits], [hit.score for hit in hits]
    assert (pages[0], sorted(pages), scores) == (70, list(range(91)), sorted(scores, reverse=True))


def test_a_relaxed_chinese_run_is_explained_in_words_that_do_not_overlap(index):
    fill(index, "配置防火墙的规则", "防火墙", "网络配置")
    assert search(index, "怎么配置防火墙", relax=True).relaxation.split == {"怎么配置防火墙": ("配置", "防火墙")}


def test_a_snippet_does_not_repeat_its_sections_heading(index):
    text = "Intro.\nSluice gates\nTurn the winch.\nPumps\nDiesel\nFill the tank."
    markup = (
        "<p>Intro.</p><h2>Sluice gates</h2><p>Turn the winch.</p><h2>Pumps</h2><h3>Diesel</h3><p>Fill the tank.</p>"
    )
    fill(index, {"text": text, "markup": markup})
    snippets = [str(search(index, words).hits[0].snippet) for words in ("gates", "winch", "sluice winch", "pumps")]
    assert snippets == ["Turn the winch."] * 3 + ["Diesel Fill the tank."]
