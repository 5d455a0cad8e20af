"""Reads a spec as people save it, and explains a bad one by line and cause."""

import itertools
import json
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from montbench.base.errors import UsageError
from montbench.base.resources import SPECS, bundled_names
from montbench.base.wording import near_miss, unknown
from montbench.spec.schema import Experiment, Override, Spec, Target, Traced
from montbench.spec.tables import OwnEngine, Table, Toolchain
from montbench.vocabulary.engines import OwnEngines

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_SPEC_BYTES = 1 << 16
# The TOML parser's time and memory are quadratic in the parts of a dotted key.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){16}""")
_SIZE_KEYS = ("bits", "exp_bits", "delay_ns")
_TABLES: dict[str, type[Table]] = {"experiment": Experiment, "target": Target, "trace": Traced, "override": Override}
_NAMED_TABLES: dict[str, type[Table]] = {"engine": OwnEngine, "toolchain": Toolchain}


@dataclass(frozen=True)
class SpecFile:
    name: str
    text: str
    spec: Spec
    folder: Path
    """The files that the spec names are looked for here."""

    def knowing(self, own_engines: OwnEngines) -> "SpecFile":
        """Returns the spec read again, and checked against what its own engines have declared."""
        return replace(self, spec=parse_spec(self.text, f"{self.name}.toml", own_engines)) if own_engines else self

    def overridden(self, **flags: list[int] | None) -> "SpecFile":
        """Puts --cores and --bits into the spec's [override] table, which a run folder then keeps."""
        if not any(flags.values()):
            return self
        table = {key: list(flags.get(key) or values) for key, values in self.spec.override}
        document = tomlkit.parse(self.text)
        heading = next((key for key in document if key.lower() == "override"), "override")
        document[heading] = {key: values for key, values in table.items() if values}
        text = tomlkit.dumps(document)
        return replace(self, text=text, spec=parse_spec(text, f"{self.name}.toml with --cores or --bits"))


def find_spec(name_or_path: str) -> SpecFile:
    path = Path(name_or_path)
    bundled = name_or_path.lower().removesuffix(".toml")
    if bundled in bundled_names() and not path.is_file():
        return load_spec(SPECS / f"{bundled}.toml")
    if not path.exists():
        raise UsageError(
            f"there is no file or bundled spec {name_or_path!r}.{near_miss(path.stem, bundled_names())} "
            f"The bundled specs are {', '.join(bundled_names())}"
        )
    return load_spec(path)


def load_spec(path: Path) -> SpecFile:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_SPEC_BYTES:
        raise UsageError(f"{path} is larger than the limit for a spec, {MAX_SPEC_BYTES >> 10} KiB")
    text = _decode(data, path)
    return SpecFile(path.stem, text, parse_spec(text, str(path)), path.absolute().parent)


def parse_spec(text: str, source: str = "spec", own_engines: OwnEngines | None = None) -> Spec:
    deep_key = _DEEP_KEY.search(text)
    if deep_key:
        number = text.count("\n", 0, deep_key.start()) + 1
        raise UsageError(f"{source}, line {number}: the limit for a dotted key is 16 parts")
    try:
        return _validated(_lower_keys(tomllib.loads(text)), own_engines or {})
    except ValidationError as error:
        problem = _main_problem(error)
        line = _line_of(text, problem["loc"])
        raise UsageError(f"{source}{f', line {line}' if line else ''}: {_explain(problem)}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid TOML: {error}{_syntax_hint(text)}") from None


def spec_from_keys(name: str, keys: dict[str, Any], folder: Path) -> SpecFile:
    """Makes a spec that no user has typed, so its errors name no line."""
    try:
        return SpecFile(name, tomlkit.dumps(keys), _validated(keys, {}), folder)
    except ValidationError as error:
        raise UsageError(_explain(_main_problem(error))) from None


def _validated(keys: dict[str, Any], own_engines: OwnEngines) -> Spec:
    declared = {table: keys[table] for table in _NAMED_TABLES if isinstance(keys.get(table), dict)}
    declared["engine"] = {name: own_engines.get(name) for name in declared.get("engine", ())}
    return Spec.model_validate(keys, context=declared)


def _main_problem(error: ValidationError) -> ErrorDetails:
    """A misspelt key also leaves the right one missing, and the misspelling is the cause."""
    return min(error.errors(include_url=False), key=lambda details: details["type"] != "extra_forbidden")


def _syntax_hint(text: str) -> str:
    if re.search("[\u201c\u201d\u2018\u2019]", text):
        return '. Quotes must be straight ones, like "this"'
    with_commas = re.search(r"^[^#\n]*?(?:= *\d{1,3},\d{3}|\b\d{1,3},0\d\d)\b", text, re.MULTILINE)
    if with_commas:
        return f". Write numbers without commas, such as 2048, in: {with_commas[0].strip()[-60:]}"
    return ""


def refuse_thousands_commas(given: SpecFile) -> None:
    """TOML reads [8,192] as two sizes, so a new run refuses that. Only whole words, such as [256,512], surely mean
    two."""
    text = re.sub("#.*", "", given.text.lower())
    for sizes in re.finditer(rf"\b(?:{'|'.join(_SIZE_KEYS)})\W?\s*=\s*\[[^\]]*", text):
        for pair in re.finditer(r"(?<![\w.])(?=([1-9]\d{0,2}),(\d{3})\b)", sizes[0]):
            if int(pair[1]) % 64 or int(pair[2]) % 64:
                line = text.count("\n", 0, sizes.start() + pair.start()) + 1
                raise UsageError(
                    f"{given.name}, line {line}: {pair[1]},{pair[2]} would be read as two numbers. For one, write "
                    f"{pair[1]}{pair[2]}. For two, put a space after the comma"
                )


def _decode(data: bytes, path: Path) -> str:
    try:
        text = data.decode(json.detect_encoding(data))  # TOML, like JSON, starts with an ASCII character
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8") from None
    return re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def _lower_keys(value: Any) -> Any:
    """Keys may be in any case, apart from the names of environment variables."""
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {}
    for key, item in value.items():
        if key.lower() in lowered:
            raise ValueError(f"the key {key.lower()!r} is given twice, in different case")
        lowered[key.lower()] = item if key.lower() == "env" else _lower_keys(item)
    return lowered


def _explain(problem: ErrorDetails) -> str:
    keys = [part for part in problem["loc"] if isinstance(part, str) and part != "[key]"]
    named = _NAMED_TABLES.get(keys[0]) if keys else None
    if named and problem["type"] in ("dict_type", "model_type"):
        use = "engines" if named is OwnEngine else "toolchain"
        return (
            f"expected a table headed [{keys[0]}.NAME]. The key {use!r}, which uses it, belongs under an [[experiment]]"
        )
    if problem["type"] == "extra_forbidden":
        table = named or (_TABLES[keys[-2]] if len(keys) > 1 else Spec)
        if table is Spec and keys[-1] in Experiment.model_fields:
            return f"the key {keys[-1]!r} belongs under an [[experiment]]"
        if table is not Spec and keys[-1] in Spec.model_fields.keys() - _NAMED_TABLES.keys():
            return f"the key {keys[-1]!r} belongs above the first {'table' if named else '[[experiment]]'}"
        return unknown("key", keys[-1], [field.alias or name for name, field in table.model_fields.items()])
    if problem["type"] == "missing":
        return "there is no [[experiment]]" if keys == ["experiment"] else f"the key {keys[-1]!r} is missing"
    if keys == ["schema"]:
        return "this spec's schema is not one that this montbench knows. Upgrade montbench"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{keys[-1]}: {message}" if keys and keys[-1] not in _TABLES else message


def _line_of(text: str, location: tuple[int | str, ...]) -> int | None:
    """TOML parsers keep no positions. So this looks for each key of the location, after the one before."""
    at = None
    for key, following in itertools.pairwise([*location, None]):
        start = re.compile(rf"^[ \t]*(\[+ *)?(\w+\.)?[\"']?{re.escape(str(key))}[\"']?\s*[=.\]]", re.I | re.M)
        places = [match.start() for match in start.finditer(text, at or 0)]
        index = following if isinstance(following, int) and following < len(places) and key in _TABLES else 0
        at = places[index] if places else at
    return None if at is None else text.count("\n", 0, at) + 1
