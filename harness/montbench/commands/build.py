"""montbench build"""

import argparse

from montbench.base.process import Runner
from montbench.machine.build import build
from montbench.plan.needs import builds_of
from montbench.spec.load import find_spec
from montbench.spec.variables import refuse_build_variables
from montbench.store.engines import as_declared, drafted, sources_of


def main(arguments: argparse.Namespace) -> int:
    given = find_spec(arguments.spec)
    refuse_build_variables(given.spec)
    for source in sources_of(given):
        source.check()
    variants = builds_of(given.spec)
    binaries = build(variants, given.spec.toolchain)
    # An own engine is only checked here, since each run compiles it into its folder.
    with Runner() as runner, drafted(runner, given, binaries, binaries.folder) as draft:
        as_declared(given, draft)
        for variant in variants:
            print(binaries.path(variant.main_binary, variant).parent)
    return 0
