import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from montbench.base.errors import UsageError
from montbench.base.resources import bundled_names
from montbench.plan.expand import check_size
from montbench.spec.load import find_spec, load_spec, parse_spec

CLEAN = """launches = 3

[[experiment]]
name = "first"
bits = [512]
engines = ["omp:pfios"]

[[experiment]]
name = "Zoë"
op = "exp"
bits = [1024]
opt = ["-O0"]
engines = ["mpi:pshs"]
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \t\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace(" = ", "\t=\N{NO-BREAK SPACE}").strip().encode(),
        CLEAN.upper().replace("FIRST", "first").replace("ZOË", "Zoë").encode(),
        CLEAN.replace("= [", "= ").replace('"]', '"').replace("512]", "512").replace("1024]", "1_024").encode(),
        CLEAN.replace("[512]", "[512, 512]").replace('"-O0"', '"O0"').encode(),
    ],
)
def test_specs_as_people_save_them(saved, tmp_path):
    (tmp_path / "spec.toml").write_bytes(saved)
    assert load_spec(tmp_path / "spec.toml").spec.model_dump() == parse_spec(CLEAN).model_dump()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("launches", "lanches", "line 1: unknown key 'lanches'. Did you mean 'launches'?"),
        ('engines = ["mpi', 'engine = ["mpi', "line 13: unknown key 'engine'. Did you mean 'engines'?"),
        ("mpi:pshs", "mpi:pshss", "line 13: engines: unknown engine 'mpi:pshss'. Did you mean 'mpi:pshs'?"),
        ("omp:pfios", "gmp", "line 6: engines: unknown engine 'gmp'. Did you mean 'peer:gmp'?"),
        ("[1024]", "[1024, 16777217]", "line 11: bits: expected a whole number from 2 to 16,777,216"),
        ("[1024]", '["1,024"]', "line 11: bits: expected a whole number"),
        ("[1024]", "[true]", "line 11: bits: expected a whole number"),
        ("[1024]", "[]", "line 11: bits: the list is empty"),
        ("bits = [1024]", "", "line 8: the key 'bits' is missing"),
        ("[512]", "[512]\nexp_bits = 5", 'line 3: exp_bits needs op = "exp"'),
        ("[512]", "[512]\nseed = 5", "line 6: the key 'seed' belongs above the first [[experiment]]"),
        ("[512]", "[512]\nword = 16", "line 6: word: expected 32 or 64"),
        ("[512]", '[512]\nenv = {"A B" = 1}', "line 6: env: 'A B' is not the name of a variable"),
        ("[1024]", "[1024]\nextrapolate_from = [8, 64]", "a window has no fixed cost per bit"),
        ("[512]", '[512]\ntarget = {engines = "mpi:pshs", at_least = 1}', "a target names mpi:pshs"),
        ('"-O0"', '"-O0; rm"', "line 12: opt: unknown level"),
        ("Zoë", "FIRST", "two experiments are named 'FIRST'"),
        ("Zoë", "a\\nb", "line 9: name: a name is one line"),
        ('"first"', "\u201cfirst\u201d", "Quotes must be straight"),
        ("launches = 3", "launches = = 3", "line 1"),
        ("launches = 3", "schema = 2", "Upgrade montbench"),
        ("launches = 3", "a" + ".a" * 16 + " = 3", "line 1: the limit for a dotted key"),
        ("[512]", "[512]\nenv = {a" + """ . "=\\"".'b'""" * 8 + " = 3}", "line 6: the limit for a dotted key"),
        ("omp:pfios", "seq:mine", "line 6: engines: unknown engine 'seq:mine'"),
        ("= 3", '= 3\n[engine.a]\nsource = "a.c"\n[engine.b]\nsorce = "b.c"', "line 5: unknown key 'sorce'. Did you"),
        ("= 3", '= 3\n[engine."../a"]\nsource = "a.c"', "an engine's name is up to 40 letters"),
        ("= 3", '= 3\n[engine]\nsource = "a.c"', "expected a table headed [engine.NAME]"),
        ("= 3", '= 3\n[engine.a]\nsource = "a.c"\nlibs = "-O0"', "line 4: libs: -O0 would make the results name"),
        ("= 3", '= 3\ntoolchain = ["a"]', "line 2: expected a table headed [toolchain.NAME]"),
        ("= 3", "= 3\n[toolchain.default]", "Give this one another name"),
        ("= 3", '= 3\n[toolchain.a]\ncflags = "-ffast-math"', "line 2: a: -ffast-math would be overridden"),
        ("= 3", '= 3\n[toolchain.a]\ncflags = "\'"', "line 3: cflags: no closing quotation"),
        ("= 3", "= 3\n[toolchain.a]\nseed = 1", "line 3: the key 'seed' belongs above the first table"),
        (
            'pshs"]',
            'pshs"]\ntoolchain = "clag"\n[toolchain.clang]',
            "line 14: toolchain: unknown toolchain 'clag'. Did",
        ),
        ('pshs"]', 'pshs"]\ntoolchain = "a"\n[toolchain.a]\ncflags = "-O2"', "has -O2, so 'Zoë' cannot also set `opt`"),
        ('"omp:pfios"]', '"smpi:pshs"]\ntoolchain = "default"', "cannot have a toolchain"),
        ("[1024]", '[1024]\nscaling = "weak"', 'line 8: weak scaling needs op = "mul"'),
        ('"omp:pfios"]', '"omp:auto"]\nscaling = "weak"', "that of omp:auto does not"),
        ('"omp:pfios"]', '"seq:sos"]\nscaling = "weak"', "needs a parallel engine"),
        ("[512]", '[9000000]\ncores = 4\nscaling = "weak"', "would grow the size to 18,000,000 bits"),
        (CLEAN, "", "there is no [[experiment]]"),
    ],
)
def test_a_bad_spec_is_explained(old, new, message):
    with pytest.raises(UsageError) as raised:
        parse_spec(CLEAN.replace(old, new))
    assert message in str(raised.value)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text('[]{}=.,"\n-019aenv', max_size=8))
def test_any_damage_gives_a_spec_or_a_message(start, length, inserted):
    try:
        assert parse_spec(CLEAN[:start] + inserted + CLEAN[start + length :]).experiment
    except UsageError as error:
        assert str(error).startswith("spec")


def test_an_endless_spec_is_refused():
    with pytest.raises(UsageError, match="larger than the limit for a spec, 64 KiB"):
        find_spec("/dev/zero")


def test_a_huge_sweep_is_refused_without_being_expanded():
    many = list(range(2, 1000))
    with pytest.raises(UsageError, match="the limit is 20,000"):
        check_size(parse_spec(CLEAN.replace("[512]", f"{many}\nblock = {many}\nbatch = {many}")))


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_specs_are_valid(name):
    assert find_spec(name).name == name


def test_a_name_may_hold_a_joined_emoji():
    name = "\N{WOMAN}\N{ZERO WIDTH JOINER}\N{MICROSCOPE}"
    assert parse_spec(CLEAN.replace("Zoë", name)).experiment[1].name == name


def test_a_misspelt_bundled_name():
    with pytest.raises(UsageError, match="Did you mean 'dissertation'"):
        find_spec("disertation")
