"""Key files: all that the openssl command reads, and file systems that lack features."""

import os
import shutil
import subprocess

import pytest

from support.builds import build, shared_object
from support.needs import need_program

OPENSSH = r"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU=\n-----END OPENSSH PRIVATE KEY-----\n"


def shell(command, folder):
    need_program("openssl")
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


def rsa(words, folder, name="sanitized-64", runtime="omp", **options):
    build(name).binary("peers")  # which shows that libcrypto is there
    return build(name).run(runtime, 1, "rsa", *words.split(), prefix=["env", f"--chdir={folder}"], **options)


@pytest.fixture(scope="module")
def made_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    shell(
        "openssl genrsa -out pkcs8 1024 && openssl rsa -in pkcs8 -traditional -out pkcs1 && "
        "openssl rsa -in pkcs8 -pubout -out public && openssl req -x509 -key pkcs8 -subj /CN=x -out certificate && "
        "echo hello >message && openssl dgst -sha256 -sign pkcs8 -out signature message",
        folder,
    )
    return folder


@pytest.fixture
def folder(made_once, tmp_path):
    return shutil.copytree(made_once, tmp_path / "keys")


@pytest.mark.broad(7)
@pytest.mark.parametrize(
    "recipe",
    [
        "sed 's/PRIVATE KEY/RSA PRIVATE KEY/' pkcs8",
        "openssl rsa -in pkcs8 -traditional -outform DER",
        "openssl pkcs8 -topk8 -nocrypt -in pkcs8 -outform DER",
        "openssl rsa -in pkcs8 -outform MSBLOB",
        "openssl rsa -in pkcs8 -outform PVK -pvk-none",
        "openssl rsa -in pkcs8 -text",
        "cat certificate public pkcs8",
        "for i in $(seq 400); do cat certificate; done; cat pkcs1",
        r"printf '\357\273\277'; cat pkcs8",
    ],
)
def test_private_keys(folder, recipe):
    shell(f"({recipe}) >key && openssl dgst -sha256 -sign key message | cmp - signature", folder)
    done = rsa("sign --key key --in message --out ours", folder)
    assert done.returncode == 0, done.stderr
    assert (folder / "ours").read_bytes() == (folder / "signature").read_bytes()


@pytest.mark.parametrize(
    "recipe",
    [
        "sed 's/PUBLIC KEY/RSA PUBLIC KEY/' public",
        "openssl rsa -in pkcs8 -pubout -outform DER",
        "openssl rsa -in pkcs8 -RSAPublicKey_out -outform DER",
        "openssl rsa -in pkcs8 -pubout -outform MSBLOB",
    ],
)
def test_public_keys(folder, recipe):
    shell(f"({recipe}) >key && openssl dgst -sha256 -verify key -signature signature message", folder)
    done = rsa("verify --key key --in message --signature signature", folder)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("openssl pkcs8 -topk8 -in pkcs8 -outform DER -passout pass:abcd", "is encrypted"),
        ("openssl pkcs12 -export -inkey pkcs8 -in certificate -passout pass:abcd", "as PEM or DER"),
        ("openssl genpkey -algorithm RSA-PSS -pkeyopt rsa_keygen_bits:1024", "RSA-PSS"),
        ("openssl genpkey -algorithm ed25519 -outform DER", "no whole RSA key"),
        (f"printf -- '{OPENSSH}'", "ssh-keygen -p -m PEM"),
        ("head -c 2000000 /dev/zero", "no whole RSA key"),
    ],
)
def test_keys_that_cannot_serve(folder, recipe, cause):
    shell(f"({recipe}) >key", folder)
    done = rsa("sign --key key --in message --out ours", folder)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


AS_ON_FAT = """#include <errno.h>
int link() { errno = EPERM; return -1; }
int fchmod() { return link(); }"""


def test_new_keys_on_a_file_system_without_links_or_modes(tmp_path):
    shared_object(tmp_path / "fs.so", AS_ON_FAT)
    options = {"name": "64", "env": {"LD_PRELOAD": str(tmp_path / "fs.so")}}
    done = rsa("keygen --bits 512 --out key --public-out pub", tmp_path, **options)
    assert done.returncode == 0, done.stderr
    shell("openssl rsa -in key -pubout | cmp - pub", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"fs.so", "key", "pub"}
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600
    assert rsa("keygen --bits 512 --out key", tmp_path, **options).returncode == 2


def test_a_killed_decryption_leaves_nothing_behind(folder):
    assert rsa("encrypt --key public --in certificate --out secret", folder).returncode == 0
    os.mkfifo(folder / "pipe")
    before = set(folder.iterdir())
    command = build("64").command("omp", 1, "rsa", "decrypt", "--key", "pkcs8", "--in", "pipe", "--out", "plain")
    with (
        subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as process,
        (folder / "pipe").open("wb", 0) as pipe,
    ):
        pipe.write((folder / "secret").read_bytes())
        assert b"weak" in process.stderr.readline()  # which it says once its files are open
        process.kill()
    assert set(folder.iterdir()) == before


def test_openssls_own_limit_is_no_wrong_answer():
    done = build("64").run("peer", 1, "bench", "--alg", "openssl", "--op", "rsa-public", "--bits", 16400)
    assert (done.returncode, "OpenSSL's own limit" in done.stderr) == (2, True)
