"""Usage: python -I pip_install.py ARGUMENTS

Runs `pip install` with only those of the user's pip settings that say how to reach packages. Others, such as `user`,
`target` or `no-deps`, are meant for other work and would leave the environment broken.
"""

import ast
import os
import subprocess
import sys

_ABOUT_ACCESS = frozenset(
    (
        *("index-url", "extra-index-url", "no-index", "find-links", "trusted-host", "prefer-binary"),
        *("proxy", "cert", "client-cert", "keyring-provider", "timeout", "default-timeout", "retries"),
        *("cache-dir", "no-cache-dir", "disable-pip-version-check"),
    )
)
_WEAKEST_FIRST = ("global", "install", ":env:")
_PIP = (sys.executable, "-I", "-m", "pip")


def _kept_settings() -> dict[str, str]:
    # The user's `quiet` would silence the list.
    listing = subprocess.run([*_PIP, "config", "list"], env={**os.environ, "PIP_QUIET": "0"}, capture_output=True)
    lines = listing.stdout.decode(errors="replace").splitlines()
    given = dict(line.split("=", 1) for line in lines if "=" in line)
    return {
        f"PIP_{name.upper().replace('-', '_')}": ast.literal_eval(given[f"{section}.{name}"])
        for section in _WEAKEST_FIRST
        for name in _ABOUT_ACCESS
        if f"{section}.{name}" in given
    }


if __name__ == "__main__":
    others = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))}
    environment = others | _kept_settings() | {"PIP_CONFIG_FILE": os.devnull}
    os.execve(sys.executable, [*_PIP, "install", *sys.argv[1:]], environment)
