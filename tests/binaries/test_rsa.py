"""RSA against the openssl command, in both directions."""

import random
import subprocess

import pytest

from support.builds import build
from support.harness import launches_of, montbench, read_csv, words_in, write_spec
from support.needs import need_program, need_two_cores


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
    assert ("BEGIN RSA PRIVATE" in (tmp_path / "key").read_text()) == ("--pkcs1" in flags)
    assert b"RSA key ok" in openssl("rsa -check -noout -in key")
    assert f"({bits} bit".encode() in openssl("rsa -text -noout -in key")

    size = -(-bits // 8)
    message = random.Random(bits).randbytes(2 * size)
    (tmp_path / "message").write_bytes(message)
    rsa("encrypt --key pub --in message --out secret", runtime, workers, name)
    secret, recovered = (tmp_path / "secret").read_bytes(), b""
    for start in range(0, len(secret), size):
        (tmp_path / "block").write_bytes(secret[start : start + size])
        recovered += openssl("pkeyutl -decrypt -inkey key -in block")
    assert recovered == message
    rsa("sign --key key --in message --out signature", runtime, workers, name)
    assert (tmp_path / "signature").read_bytes() == openssl("dgst -sha256 -sign key message")


@pytest.mark.parametrize("made_with", ["", "-primes 3", "-3"])
def test_we_accept_what_openssl_makes(tmp_path, made_with):
    openssl(f"genrsa -out pkcs8 {made_with} 1100")
    openssl("rsa -in pkcs8 -traditional -out pkcs1")
    openssl("rsa -in pkcs8 -pubout -out spki")
    openssl("rsa -in pkcs8 -RSAPublicKey_out -out public1")
    pasted = "My key:\n" + "".join(f"  {line} \r\n" for line in (tmp_path / "pkcs1").read_text().splitlines())
    (tmp_path / "pasted").write_bytes(pasted.strip().encode("utf-16"))
    (tmp_path / "message").write_bytes(b"\0\0attack at dawn\0")
    openssl("pkeyutl -encrypt -inkey pkcs8 -in message -out secret")
    openssl("dgst -sha256 -sign pkcs8 -out signature message")
    for key in ("pkcs8", "pkcs1", "pasted"):
        rsa(f"decrypt --key {key} --in secret --out plain")
        assert (tmp_path / "plain").read_bytes() == b"\0\0attack at dawn\0"
    for key in ("spki", "public1", "pkcs8"):
        rsa(f"verify --key {key} --in message --signature signature")


@pytest.mark.parametrize(("runtime", "workers"), [("omp", 1), ("omp", 3), ("mpi", 3)])
@pytest.mark.parametrize("how", ["--split product", "--split halves", "--split blocks", "--no-crt --alg classic"])
def test_round_trips(tmp_path, runtime, workers, how):
    openssl("genrsa -out key 520")
    for length in (0, 54, 54 * 4 + 1):
        message = random.Random(length).randbytes(length)
        (tmp_path / "file").write_bytes(message)
        rsa(f"encrypt --key key --in file --out file {how}", runtime, workers)
        assert (tmp_path / "file").stat().st_size == 65 * max(1, -(-length // 54))
        rsa(f"decrypt --key key --in file --out file {how}", runtime, workers)
        assert (tmp_path / "file").read_bytes() == message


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
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    for words, code, cause in [
        ("decrypt --key other --in secret --out out", 2, "wrong key"),
        ("decrypt --key key --in flipped --out new", 2, "block 3 of flipped has bad padding"),
        ("decrypt --key key --in cut --out out --split blocks", 2, "cut off"),
        ("decrypt --key key --in empty --out new", 2, "cut off"),
        ("decrypt --key pub --in secret --out new", 2, "needs the private one"),
        ("decrypt --key locked8 --in secret --out new", 2, "is encrypted"),
        ("decrypt --key locked1 --in secret --out new", 2, "is encrypted"),
        ("decrypt --key curve --in secret --out new", 2, "not an RSA key"),
        ("decrypt --key half --in secret --out new", 2, "no whole key"),
        ("sign --key faulty --in message --out new --split halves", 1, "failed its check"),
        ("sign --key key --in message --out key", 2, "would be lost"),
        ("sign --key key --in message", 2, "--out is missing"),
        ("sign --key key --in . --out new", 2, "cannot read"),
        ("verify --key key --in secret --signature signature", 1, "not valid"),
        ("verify --key other --in message --signature signature", 1, "not valid"),
        ("verify --key key --in message --signature secret", 1, "not valid"),
        ("keygen --bits 512 --out out", 2, "never replaces"),
        ("keygen --bits 511 --out new", 2, "512 to 32768"),
        ("keygne", 2, "Did you mean 'keygen'"),
    ]:
        assert rsa(words, runtime, expect=code).count(cause) == 1, words
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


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
    for row in read_csv(tmp_path / "o" / "summary.csv"):
        record = records[row["engine"], row["split"], row["crt"]]
        seconds = record["samples_ns"][0] * 1e-9 / record["iterations"]
        assert (float(row["latency"]), float(row["throughput"])) == pytest.approx((seconds, record["blocks"] / seconds))
    assert "The most throughput" in done.stdout
    assert ("constant time" in done.stdout) == (op == "rsa-private")
    assert op != "rsa-private" or "constant time" in words_in(tmp_path / "o/figures/x-latency.svg")
