"""montbench build"""

import argparse

from montbench.machine.build import build
from montbench.plan.needs import builds_of
from montbench.spec.load import find_spec
from montbench.spec.variables import refuse_build_variables


def main(arguments: argparse.Namespace) -> int:
    spec = find_spec(arguments.spec).spec
    refuse_build_variables(spec)
    variants = builds_of(spec)
    binaries = build(variants)
    for variant in variants:
        print(binaries.path(variant.main_binary, variant).parent)
    return 0
