"""Translates what a person reads in a browser, a chat or a spreadsheet. Terminals and logs stay in English.

Messages are written in English in the source, with `str.format` placeholders. Each other language has a folder of
gettext catalogues in `locales/`, which are read when first needed, so nothing has to be compiled.
"""

from dataclasses import dataclass

from sitecrawler.i18n.catalogues import N_, SOURCE_LANGUAGE, load_translations
from sitecrawler.i18n.errors import translate_message

__all__ = ["LANGUAGES", "N_", "Language", "Translator", "get_locale_language"]


@dataclass(frozen=True, slots=True)
class Language:
    """Holds a language's name for itself, and its tag for HTML's `lang` attribute."""

    name: str
    tag: str


LANGUAGES = {"en": Language("English", "en"), "zh": Language("中文", "zh-Hans")}


def get_locale_language() -> str:
    """Return the language of the user's locale if it is one of `LANGUAGES`, or else English."""
    from babel import default_locale

    # This is gettext's order. Babel's own puts LC_CTYPE before LANG, and Python sets that if LANG is not installed.
    language = (default_locale(("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")) or "").partition("_")[0]
    return language if language in LANGUAGES else SOURCE_LANGUAGE


@dataclass(frozen=True, slots=True)
class Translator:
    """Gives messages in one of `LANGUAGES`, as plain text with their values filled in. The fallback is English."""

    language: str

    def gettext(self, message: str, /, **values: object) -> str:
        return _fill(load_translations(self.language).gettext(message), values)

    def ngettext(self, singular: str, plural: str, n: int, /, **values: object) -> str:
        """Return the form of a message that goes with the count `n`, which the message may show as {n}."""
        return _fill(load_translations(self.language).ngettext(singular, plural, n), {"n": n} | values)

    def pgettext(self, context: str, message: str, /, **values: object) -> str:
        """Return a message whose translation depends on `context`, such as "From" in a range of dates."""
        return _fill(load_translations(self.language).pgettext(context, message), values)

    def translate_message(self, text: str) -> str:
        """Return an error or a health reason, which was written in English, in this language."""
        return text if self.language == SOURCE_LANGUAGE else translate_message(text, self.language)


def _fill(message: str, values: dict[str, object]) -> str:
    return message.format_map(values) if values else message
