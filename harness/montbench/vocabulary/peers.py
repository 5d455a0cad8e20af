"""Whether the GMP in a race was built for the CPU. One that was not flatters all that is compared with it."""

from typing import Literal

GmpCode = Literal["tuned", "generic", "unknown", ""]

HOW_TO_TUNE = "Build GMP on this machine, and name its folder in a toolchain's ldflags or in LD_LIBRARY_PATH"
GMP_CAVEATS: dict[str, str] = {
    "generic": "This GMP does not use the CPU's mulx instruction, so it is slower than GMP at its best. "
    f"{HOW_TO_TUNE}.",
    "unknown": "It is not known whether this GMP was built for the CPU. If not, it is slower than GMP at its best. "
    f"{HOW_TO_TUNE}.",
}
