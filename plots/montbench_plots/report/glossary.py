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
        """Escapes the text, and links each term that the page has not used yet. An engine gets its reader's name."""
        pieces, end = [], 0
        for match in self._pattern.finditer(text):
            engine, term = match[1], (match[2] or "").lower()
            if engine and Engine(engine).exists and with_titles_for_names:
                piece = Markup('<abbr title="{}">{}</abbr>').format(engine, self._titles.in_words(engine))
            elif term and term not in self._used:
                self._used.add(term)
                link = Markup('<a class="term" href="#{}" title="{}">{}</a>')
                piece = link.format(self.anchor(term), self._meanings[term][1], match[0])
            else:
                continue
            pieces += [escape(text[end : match.start()]), piece]
            end = match.end()
        return Markup().join([*pieces, escape(text[end:])])

    @staticmethod
    def anchor(term: str) -> str:
        return "term-" + re.sub(r"\W", "-", term.lower())

    def used(self) -> list[tuple[str, str]]:
        return [self._meanings[key] for key in sorted(self._used)]
