"""montbench build"""

import argparse

from montbench.machine.build import build
from montbench.plan.needs import builds_of
from montbench.spec.load import find_spec


def main(arguments: argparse.Namespace) -> int:
    variants = builds_of(find_spec(arguments.spec).spec)
    binaries = build(variants)
    for variant in variants:
        print(binaries.path(variant.main_binary, variant).parent)
    return 0
