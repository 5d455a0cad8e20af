"""Links a page's terms to the manual's glossary, and remembers which it has used."""

import re

from markupsafe import Markup, escape

from montbench.base.resources import GLOSSARY
from montbench.vocabulary.engines import ENGINE_NAME, Engine, Titles


class Glossary:
    def __init__(self, titles: Titles) -> None:
        rows = re.findall(r"^\| \*\*(.+?)\*\* \| (.+) \|$", GLOSSARY.read_text(encoding="utf-8"), re.MULTILINE)
        self._meanings = {term.lower(): (term, meaning.replace("`", "")) for term, meaning in rows}
        terms = "|".join(map(re.escape, sorted(self._meanings, key=len, reverse=True)))
        self._pattern = re.compile(rf"({ENGINE_NAME.pattern})|(?<![\w-])({terms})(?:e?s)?(?![\w-])", re.IGNORECASE)
        self._titles = titles
        self._used: set[str] = set()

    def linked(self, text: str, with_titles_for_names: bool = True) -> Markup:
        """Escapes the text, and links the first use in it of each term. An engine gets its reader's name."""
        pieces, seen, end = [], set(), 0
        for found in self._pattern.finditer(text):
            if found[1] and Engine(found[1]).exists and with_titles_for_names:
                piece = Markup('<abbr title="{}">{}</abbr>').format(found[1], self._titles.in_words(found[1]))
            elif found[2] and (key := found[2].lower()) not in seen:
                seen.add(key)
                piece = Markup('<a class="term" href="#{}">{}</a>').format(self.anchor(key), found[0])
            else:
                continue
            pieces += [escape(text[end : found.start()]), piece]
            end = found.end()
        self._used |= seen
        return Markup().join([*pieces, escape(text[end:])])

    @staticmethod
    def anchor(term: str) -> str:
        return "term-" + re.sub(r"\W", "-", term.lower())

    def used(self) -> list[tuple[str, str]]:
        return [self._meanings[key] for key in sorted(self._used)]
