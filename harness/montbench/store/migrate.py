"""Turns what earlier releases stored into today's format. It works on the raw JSON, as store/folder.py reads it, so
nothing else need know of an old format."""

import re
from pathlib import Path
from typing import Any

from montbench.spec.load import load_spec
from montbench.vocabulary.engines import ENGINES
from montbench.vocabulary.values import RSA_OPS

Json = dict[str, Any]
_LONGEST_OPENSSL_KEY = ENGINES["peer:openssl"].alg.most_rsa_bits


def _has_too_long_a_key(point: Json) -> bool:
    """The first release launched a key that OpenSSL cannot take, and took the refusal for a wrong answer."""
    return point["engine"] == "peer:openssl" and point["op"] in RSA_OPS and point["bits"] > _LONGEST_OPENSSL_KEY


def _calm(calm: Json) -> None:
    # A record did not state its limits. It allowed 10% over the quickest reading, which is 7% over the sustained one.
    calm.setdefault("most_slowness", 0.07)
    calm.setdefault("most_lost", 0.03)
    for sample in calm["samples"]:
        if "unrest" in sample:  # a long sample's jitter counted too, with a limit of 15%
            sample["lost"] = max(sample["lost"], sample["unrest"] / 0.15 * calm["most_lost"])


def _profile(profile: Json) -> None:
    if not profile.get("useful_ns"):  # it kept only each worker's sum over the samples
        sums = [worker.get("computing", 0) + worker.get("merging", 0) for worker in profile["workers_ns"]]
        whole = sum(profile["samples_ns"])
        profile["useful_ns"] = [[ns * useful // whole for useful in sums] for ns in profile["samples_ns"]]


def _record(record: Json, point: Json) -> None:
    if record.get("calm"):
        _calm(record["calm"])
    if record.get("profile"):
        _profile(record["profile"])
    if "point" in record:  # its share of a launch's memory was a poor guess
        record.pop("peak_memory_kb", None)
    if (point["engine"], point["op"]) == ("peer:openssl", "rsa-private"):  # it always was, and did not say so
        record["blinded"] = True


def line(stored: Json, number: int) -> Json | None:
    """Takes a line of launches.jsonl or parameters.jsonl with its number. Returns None if it is to be dropped."""
    if _has_too_long_a_key(stored["point"]):
        return None
    stored.setdefault("launch", number)  # a launch had one point, and no number
    for part in filter(None, [stored, stored.get("baseline")]):
        for record in filter(None, [part.get("record"), part.get("parameters")]):
            _record(record, part["point"])
    return stored


def plan(stored: Json, spec_path: Path) -> Json:
    if not stored.get("spec"):  # the first release kept no copy
        stored["spec"] = load_spec(spec_path).text
    for entry in stored["entries"]:
        if _has_too_long_a_key(entry["point"]):
            entry.update(launches=0, skip=f"OpenSSL's own limit for an RSA key is {_LONGEST_OPENSSL_KEY:,} bits")
    return stored


def command(job_script: Path) -> Json:
    """Stands in for command.json, which the first release did not keep."""
    if not job_script.exists():
        return {"verb": "run"}
    flags = re.findall(r"^#SBATCH (--nodes=\S+)", job_script.read_text(errors="replace"), re.MULTILINE)
    return {"verb": "submit", "flags": flags}
