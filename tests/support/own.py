"""Own engines for tests: the shipped examples, with a line or two changed."""

from support.builds import ROOT
from support.harness import write_spec

EXAMPLES = ROOT / "own_engines" / "examples"
IN_MULTIPLY = "    size_t s = self->s;\n    mb_word *t ="


def write_engine(folder, name="mine", example="sequential", first="", **replacements):
    """`first` is C that starts every multiplication."""
    text = (EXAMPLES / f"{example}.c").read_text()
    text = "#include <signal.h>\n#include <stdio.h>\n#include <unistd.h>\n" + text
    for old, new in [(IN_MULTIPLY, f"{first}\n{IN_MULTIPLY}")] * bool(first) + list(replacements.values()):
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / f"{name}.c").write_text(text)
    return f'[engine.{name}]\nsource = "{name}.c"\n'


def own_spec(folder, engines=("seq:mine",), top="", **options):
    engine = {key: options.pop(key) for key in ("example", "first") if key in options}
    return write_spec(folder, top=f"{top}\n{write_engine(folder, **engine)}", engines=list(engines), **options)
