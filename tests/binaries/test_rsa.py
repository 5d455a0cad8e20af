"""RSA against the openssl command, in both directions."""

import hashlib
import random
import re
import subprocess

import pytest

from support.builds import ROOT, build, shared_object
from support.harness import launches_of, montbench, read_csv, words_in, write_spec
from support.loops import some
from support.needs import need_program, need_two_cores

OAEP = "-pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:sha256"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    build("sanitized-64").binary("peers")  # which shows that libcrypto is there
    monkeypatch.chdir(tmp_path)


def openssl(words):
    return subprocess.run([need_program("openssl"), *words.split()], capture_output=True, check=True).stdout


def rsa(words, runtime="omp", workers=2, name="sanitized-64", expect=0):
    done = build(name).run(runtime, workers, "rsa", *words.split())
    assert done.returncode == expect, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("name", "runtime", "workers", "bits", "flags"),
    [
        ("sanitized-64", "omp", 3, 512, ""),
        ("sanitized-32", "mpi", 3, 1023, "--pkcs1"),
        ("64", "omp", 2, 2049, "--alg auto"),
        ("64", "peer", 1, 640, ""),
    ],
)
def test_openssl_accepts_what_we_make(tmp_path, name, runtime, workers, bits, flags):
    said = rsa(f"keygen --bits {bits} --out key --public-out pub {flags}", runtime, workers, name)
    assert ("weak" in said, "Searching" in said) == (bits < 2048, True)
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600
    (tmp_path / "plain").touch()
    assert (tmp_path / "pub").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert ("BEGIN RSA PRIVATE" in (tmp_path / "key").read_text()) == ("--pkcs1" in flags)
    assert b"RSA key ok" in openssl("rsa -check -noout -in key")
    assert f"({bits} bit".encode() in openssl("rsa -text -noout -in key")

    size = -(-bits // 8)
    message = random.Random(bits).randbytes(2 * size)
    (tmp_path / "message").write_bytes(message)
    rsa("encrypt --key pub --in message --out secret --padding pkcs1", runtime, workers, name)
    secret, recovered = (tmp_path / "secret").read_bytes(), b""
    for start in range(0, len(secret), size):
        (tmp_path / "block").write_bytes(secret[start : start + size])
        recovered += openssl("pkeyutl -decrypt -inkey key -in block")
    assert recovered == message
    rsa("sign --key key --in message --out signature", runtime, workers, name)
    assert (tmp_path / "signature").read_bytes() == openssl("dgst -sha256 -sign key message")


@pytest.mark.broad(1)
@pytest.mark.parametrize("made_with", ["", "-primes 3", "-3"])
def test_we_accept_what_openssl_makes(tmp_path, made_with):
    openssl(f"genrsa -out pkcs8 {made_with} 1100")
    openssl("rsa -in pkcs8 -traditional -out pkcs1")
    openssl("rsa -in pkcs8 -pubout -out spki")
    openssl("rsa -in pkcs8 -RSAPublicKey_out -out public1")
    pasted = "My key:\n" + "".join(f"  {line} \r\n" for line in (tmp_path / "pkcs1").read_text().splitlines())
    (tmp_path / "pasted").write_bytes(pasted.strip().encode("utf-16"))
    (tmp_path / "message").write_bytes(b"\0\0attack at dawn\0")
    openssl(f"pkeyutl -encrypt -inkey pkcs8 -in message -out secret {OAEP}")
    openssl("pkeyutl -encrypt -inkey pkcs8 -in message -out earlier")
    openssl("dgst -sha256 -sign pkcs8 -out signature message")
    for key in ("pkcs8", "pkcs1", "pasted"):
        for flags in ("--in secret", "--in earlier --padding pkcs1"):
            (tmp_path / "plain").write_text("readable by all")
            rsa(f"decrypt --key {key} {flags} --out plain --force")
            assert (tmp_path / "plain").read_bytes() == b"\0\0attack at dawn\0"
            assert (tmp_path / "plain").stat().st_mode & 0o777 == 0o600
    for key in ("spki", "public1", "pkcs8"):
        rsa(f"verify --key {key} --in message --signature signature")


@pytest.mark.broad(2)
@pytest.mark.parametrize(("runtime", "workers"), [("omp", 1), ("omp", 3), ("mpi", 3)])
@pytest.mark.parametrize("how", ["--split product", "--split halves", "--split blocks", "--no-crt --alg classic"])
def test_round_trips(tmp_path, runtime, workers, how):
    openssl("genrsa -out key 600")
    for length, padding, room in ((0, "oaep", 9), (9, "oaep", 9), (9 * 6, "oaep", 9), (64 * 4 + 1, "pkcs1", 64)):
        message = random.Random(length).randbytes(length)
        (tmp_path / "file").write_bytes(message)
        rsa(f"encrypt --key key --in file --out secret --force --padding {padding} {how}", runtime, workers)
        assert (tmp_path / "secret").stat().st_size == 75 * max(1, -(-length // room))
        rsa(f"decrypt --key key --in secret --out plain --force --padding {padding} {how}", runtime, workers)
        assert (tmp_path / "plain").read_bytes() == message


def blocks_of(tmp_path, message, flags=""):
    (tmp_path / "message").write_bytes(message)
    rsa(f"encrypt --key key --in message --out secret --force {flags}")
    return re.findall(b"(?s).{128}", (tmp_path / "secret").read_bytes())


@pytest.mark.parametrize("length", [62, 150])
def test_openssl_reads_each_block_by_the_manuals_labels(tmp_path, length):
    openssl("genrsa -out key 1024")
    message = random.Random(length).randbytes(length)
    blocks, previous, recovered = blocks_of(tmp_path, message), bytes(32), b""
    for i, block in enumerate(blocks, 1):
        (tmp_path / "block").write_bytes(block)
        label = f"-pkeyopt rsa_oaep_label:{i == len(blocks):02x}{previous.hex()}" * (len(blocks) > 1)
        recovered += openssl(f"pkeyutl -decrypt -inkey key -in block {OAEP} {label}")
        previous = hashlib.sha256(
            openssl("pkeyutl -decrypt -inkey key -in block -pkeyopt rsa_padding_mode:none")
        ).digest()
    assert recovered == message


@pytest.mark.slow
def test_every_changed_file_is_refused_with_one_message(tmp_path):
    openssl("genrsa -out key 1024")
    (a, b, c), (_, other, _) = (blocks_of(tmp_path, b"x" * 150) for _ in range(2))
    (lone,), (earlier,) = blocks_of(tmp_path, b"y"), blocks_of(tmp_path, b"z", "--padding pkcs1")
    changed = [a, a + b, b + c, c, a + c, b + a + c, a + b + b + c, a + other + c, a + b + c + lone, lone + lone]
    changed += [earlier, b"", a + b + c[:-1], b"\xff" * 128, bytes(128), lone[:-1] + bytes([lone[-1] ^ 1])]
    said = set()
    for i, content in enumerate(changed):
        (tmp_path / "changed").write_bytes(content)
        said.add(rsa(f"decrypt --key key --in changed --out plain --split {('product', 'blocks')[i % 2]}", expect=2))
        assert not (tmp_path / "plain").exists()
    assert len(said) == 1 and "--padding pkcs1" in said.pop()


UNPAD_A_SECRET = """#include <valgrind/memcheck.h>
#include "cli/rsa/padding.h"
int main(void) {
    for (padding scheme = 0; scheme < PADDING_COUNT; scheme++) {
        unsigned char block[256] = {0}, message[256] = {0};
        VALGRIND_MAKE_MEM_UNDEFINED(block, sizeof block);
        padder_unpad(&(padder){.scheme = scheme, .bytes = sizeof block}, message, block, true);
    }
}
"""


@pytest.mark.broad(1)
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_no_branch_depends_on_a_decrypted_block(tmp_path, level):
    """valgrind reports any branch or address that depends on bytes which it takes for undefined."""
    valgrind = need_program("valgrind")
    (tmp_path / "main.c").write_text(UNPAD_A_SECRET)
    flags = [level, "-DHAVE_CRYPTO", "-DWORD_BITS=64", f"-I{ROOT}/common", f"-I{ROOT}/own_engines"]
    subprocess.run(["cc", *flags, "main.c", ROOT / "common/cli/rsa/padding.c", "-lcrypto"], check=True)
    subprocess.run([valgrind, "-q", "--error-exitcode=1", "./a.out"], check=True)


POWER_SPY = """#include <dlfcn.h>
#include <stdio.h>
#include <gmp.h>
void mpz_powm(mpz_t r, const mpz_t base, const mpz_t exponent, const mpz_t n) {
    if (mpz_sizeinbase(exponent, 2) > 64) gmp_fprintf(stderr, "spy %Zx %Zx\\n", base, exponent);
    ((__typeof__(&mpz_powm))dlsym(RTLD_NEXT, "__gmpz_powm"))(r, base, exponent, n);
}
"""


@pytest.mark.parametrize(("flags", "powers"), [([], 2), (["--no-crt"], 1)])
def test_each_private_operation_has_a_new_base_and_exponent(tmp_path, flags, powers):
    openssl("genrsa -out key 1024")
    spy = {"LD_PRELOAD": shared_object(tmp_path / "spy.so", POWER_SPY)}
    signing = ["rsa", "sign", "--key", "key", "--in", "key", "--out", "signature", "--force"]
    for command in (signing, ["bench", "--op", "rsa-private", "--bits", 1024, "--samples", 1, "--min-time", 0]):
        said = "".join(build("64").run("peer", 1, *command, *flags, env=spy).stderr for _ in range(2))
        bases, exponents = zip(*re.findall(r"spy (\w+) (\w+)", said), strict=True)
        assert len(set(bases)) == len(set(exponents)) == len(bases) == 2 * powers
    assert (tmp_path / "signature").read_bytes() == openssl("dgst -sha256 -sign key key")


def test_a_file_that_the_shell_has_opened_is_added_to(tmp_path):
    openssl("genrsa -out key 1024")
    blocks_of(tmp_path, b"later")
    (tmp_path / "log").write_text("earlier ")
    command = f"'{build('64').binary('omp_pfios')}' rsa decrypt --key key --in secret --out /dev/fd/7 7>>log"
    subprocess.run(command, shell=True, check=True)
    assert (tmp_path / "log").read_text() == "earlier later"


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_errors_leave_nothing_behind(tmp_path, runtime):
    for command in ("genrsa -out key 1024", "genrsa -out other 1024", "rsa -in key -pubout -out pub"):
        openssl(command)
    openssl("pkey -in key -aes128 -passout pass:abcd -out locked8")
    openssl("rsa -in key -traditional -aes128 -passout pass:abcd -out locked1")
    openssl("ecparam -genkey -name prime256v1 -out curve")
    der = bytearray(openssl("rsa -in key -traditional -outform der"))
    der[-80] ^= 1  # in d mod (q - 1)
    (tmp_path / "der").write_bytes(der)
    openssl("rsa -inform der -in der -out faulty")
    (tmp_path / "message").write_bytes(b"x" * 300)
    rsa("encrypt --key key --in message --out secret")
    rsa("sign --key key --in message --out signature")
    secret = (tmp_path / "secret").read_bytes()
    broken = {"cut": secret[:-1], "empty": b"", "flipped": secret[:-1] + bytes([secret[-1] ^ 1]), "out": b"precious"}
    for name, content in (broken | {"half": (tmp_path / "key").read_bytes()[:400]}).items():
        (tmp_path / name).write_bytes(content)
    openssl("genrsa -out short 528")
    (tmp_path / "link").symlink_to("message")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "protected").touch(0o444)
    for name in ("plan.json", "launches.jsonl"):
        (tmp_path / name).write_text("{}")
    before = {path.name: path.exists() and path.read_bytes() for path in tmp_path.iterdir()}

    for words, code, cause in [
        ("decrypt --key other --in secret --out out --force", 2, "wrong key"),
        ("decrypt --key key --in flipped --out new", 2, "cannot decrypt flipped"),
        ("decrypt --key key --in cut --out out --force --split blocks", 2, "is damaged"),
        ("decrypt --key key --in empty --out new", 2, "is damaged"),
        ("decrypt --key pub --in secret --out new", 2, "needs the private one"),
        ("decrypt --key locked8 --in secret --out new", 2, "is encrypted"),
        ("decrypt --key locked1 --in secret --out new", 2, "is encrypted"),
        ("decrypt --key curve --in secret --out new", 2, "no whole RSA key"),
        ("decrypt --key half --in secret --out new", 2, "no whole RSA key"),
        ("sign --key faulty --in message --out new --split halves", 1, "failed its check"),
        *(
            (f"encrypt --key pub --in message --out {name}", 2, "add --force")
            for name in ("other", "der", "locked8", "curve", "out", "empty", "launches.jsonl", "protected", "dangling")
        ),
        ("sign --key key --in message --out key --force", 2, "names an input"),
        ("sign --key key --in message --out link --force", 2, "names an input"),
        ("decrypt --key key --in secret --out ./secret --force", 2, "names an input"),
        ("keygen --bits 512 --out out --force", 2, "does not apply"),
        ("encrypt --key short --in message --out new", 2, "529 bits"),
        ("sign --key key --in message", 2, "--out is missing"),
        ("sign --key key --in . --out new", 2, "cannot read"),
        ("verify --key key --in secret --signature signature", 1, "not valid"),
        ("verify --key other --in message --signature signature", 1, "not valid"),
        ("verify --key key --in message --signature secret", 1, "not valid"),
        ("keygen --bits 512 --out out", 2, "never replaces"),
        ("keygen --bits 511 --out new", 2, "512 to 32768"),
        ("keygne", 2, "The choices are keygen"),
    ]:
        assert rsa(words, runtime, expect=code).count(cause) == 1, words
    assert {path.name: path.exists() and path.read_bytes() for path in tmp_path.iterdir()} == before
    rsa("decrypt --key key --in secret --out out --force", runtime)
    assert (tmp_path / "out").read_bytes() == before["message"]


def test_a_long_file_streams(tmp_path):
    openssl("genrsa -out key 512")
    with (tmp_path / "long").open("wb") as file:
        file.truncate(200 << 20)
    limited = ["prlimit", f"--data={64 << 20}"]
    assert (
        not build("64")
        .run("omp", 1, "rsa", "sign", "--key", "key", "--in", "long", "--out", "s", prefix=limited)
        .returncode
    )
    assert (tmp_path / "s").read_bytes() == openssl("dgst -sha256 -sign key long")


@pytest.mark.slow
@pytest.mark.parametrize("op", ["rsa-private", "rsa-public"])
def test_as_a_workload(tmp_path, op):
    need_two_cores()
    keys = {
        "op": op,
        "bits": [769],
        "split": ["product", "halves", "blocks"],
        "crt": [True, False] if "private" in op else None,
    }
    spec = write_spec(tmp_path, engines=["omp:pfios", "mpi:pshs", "peer:openssl"], **keys)
    done = montbench("run", spec, "--out", "o", cwd=tmp_path, draws=op == "rsa-private")
    assert done.returncode == 0, done.stdout + done.stderr
    records = {}
    for launch in launches_of(tmp_path / "o"):
        point = launch["point"]
        split, crt = (str(point["settings"].get(key, "")) for key in ("split", "crt"))
        records[point["engine"], split, crt] = launch["record"]
    for row in some(read_csv(tmp_path / "o" / "summary.csv")):
        record = records[row["engine"], row["split"], row["crt"]]
        seconds = record["samples_ns"][0] * 1e-9 / record["iterations"]
        assert (float(row["latency"]), float(row["throughput"])) == pytest.approx((seconds, record["blocks"] / seconds))
    assert "For throughput on 2 cores" in done.stdout
    assert ("Every private operation is blinded" in done.stdout) == (op == "rsa-private")
    assert op != "rsa-private" or "constant time" in words_in(tmp_path / "o/figures/x-latency.svg")
