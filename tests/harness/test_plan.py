"""Planning, for this machine's opposite as well: two sockets, SMT and 128 cores."""

import json
import re
from collections import Counter

import pytest

from montbench.machine.binding import Binder
from montbench.machine.caveats import machine_caveats
from montbench.machine.description import Cpu
from montbench.plan.expand import make_plan
from montbench.plan.schedule import schedule
from montbench.spec.load import find_spec, parse_spec
from support.builds import build
from support.harness import montbench, write_spec
from support.needs import need
from support.synthetic import machine

BIG_NODE = {"HWLOC_SYNTHETIC": "pack:2 numa:2 core:32 pu:2", "HWLOC_COMPONENTS": "-gl"}  # as sites set it
ONE_NODE = 'nodeset="0x1" complete_nodeset="0x1"'


def plan_of(where, **keys):
    text = "\n".join(f"{key} = {value}" for key, value in {"name": "'x'", "bits": 512, **keys}.items())
    return make_plan(parse_spec(f"[[experiment]]\n{text}"), where)


def need_hwloc():
    need('"hwloc' in build("64").run("omp", 0, "machine").stdout, "the binaries were built without hwloc")


def dry_run(tmp_path, **experiment):
    need_hwloc()
    done = montbench("run", write_spec(tmp_path, **experiment), "--dry-run", "--out", "o", cwd=tmp_path, env=BIG_NODE)
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "o").exists()
    return done.stdout


def cpu_lists(commands, alg):
    return sorted([int(cpu) for cpu in found.split(",")] for found in re.findall(rf"{alg} .*--cpus (\S+)", commands))


def test_threads_and_ranks_get_the_same_physical_cores(tmp_path):
    commands = dry_run(tmp_path, cores=None, engines=["omp:pfios", "mpi:pshs"])
    expected = [list(range(0, 2 * p, 2)) for p in (1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128)]
    assert cpu_lists(commands, "--alg pfios") == cpu_lists(commands, "--alg pshs") == expected
    assert "-n 128 " in commands


def test_spread_takes_sockets_then_numa_domains_in_turn(tmp_path):
    commands = dry_run(tmp_path, cores=[5, 129], placement="spread")
    assert cpu_lists(commands, "--alg pfios") == [[0, 2, 64, 128, 192]]
    assert "needs 129 cores, and only 128 may be used here" in commands


def test_spread_takes_every_chiplet_of_one_socket():
    binder = Binder(machine(64))
    assert binder.binding(8, "spread").cpus == tuple(range(0, 64, 8))
    plan = plan_of(machine(64), engines='"omp:pshs"', cores=[8, 64], placement='["compact", "spread"]')
    assert [(entry.point.cores, entry.point.settings.placement) for entry in plan.entries if entry.skip] == [
        (64, "spread")
    ]


def test_a_socket_for_every_core_adds_no_core_counts():
    plans = [plan_of(machine(64, sockets), engines='"omp:pshs"') for sockets in (1, 64)]
    assert [entry.point for entry in plans[0].entries] == [entry.point for entry in plans[1].entries]


def test_work_that_two_experiments_name_is_launched_once():
    turns = schedule(make_plan(find_spec("default").spec, machine()))
    assert len({(turn.point.work, turn.round, turn.profiled) for turn in turns}) == len(turns)
    assert {turn.point.engine for turn in turns if turn.point.experiment == "window"} == {"mpi:pfios", "mpi:pshs"}
    assert max(turn.point.bits for turn in turns if turn.profiled) == 131_072


def test_every_split_of_128_cores_is_planned_on_the_same_cores(tmp_path):
    need_hwloc()
    commands = montbench("run", "hybrid", "--dry-run", "--out", "o", cwd=tmp_path, env=BIG_NODE).stdout
    found = set(re.findall(r"-n (\d+) .*--threads-per-rank (\d+) .*--cpus (\S+)", commands))
    counts = (1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128)
    assert found == {
        (str(p // t), str(t), ",".join(map(str, range(0, 2 * p, 2)))) for p in counts for t in counts if not p % t
    }
    assert "skipped" not in commands.lower()


def test_a_ranks_threads_stay_in_one_numa_domain_where_they_fit():
    binder = Binder(machine(12, sockets=2, nodes=2))
    assert binder.binding(8, "compact", 4) == (1, (0, 1, 2, 3, 6, 7, 8, 9))
    assert binder.binding(12, "compact", 4) == (1, (0, 1, 2, 3, 6, 7, 8, 9, 4, 5, 10, 11))
    assert binder.binding(16, "compact", 8) == (2, tuple(range(8)))
    assert binder.binding(12, "spread", 2) == (2, (0, 1, 2, 3, 6, 7))


def test_splits_that_cannot_run_are_skipped_with_the_reason():
    plan = plan_of(machine(6, nodes=2), engines='"hybrid:pshs"', cores=[1, 6, 8, 12], threads_per_rank=4)
    assert {(e.point.cores, e.point.threads_per_rank): e.skip for e in plan.entries} == {
        (1, 1): "",
        (6, 4): "6 cores do not divide into ranks of 4 threads",
        (8, 4): "",
        (12, 4): "a node's 6 cores hold 1 rank of 4 threads",
    }


def test_a_synthetic_topology_is_never_measured_on(tmp_path):
    dry_run(tmp_path)
    done = montbench("run", write_spec(tmp_path), cwd=tmp_path, env=BIG_NODE)
    assert (done.returncode, "Only --dry-run" in done.stderr) == (2, True)


def test_openmp_stays_on_one_node():
    plan = plan_of(
        machine(4, nodes=2), engines='["omp:pfios", "mpi:pshs"]', cores=[4, 8], placement='["compact", "spread"]'
    )
    skipped = {(e.point.engine, e.point.cores, e.point.settings.placement): e.skip for e in plan.entries if e.skip}
    assert "the same cores as compact" in skipped.pop(("mpi:pshs", 8, "spread"))
    assert set(skipped) == {("omp:pfios", 8, "compact"), ("omp:pfios", 4, "spread"), ("omp:pfios", 8, "spread")}
    assert all("cannot leave one node" in reason for reason in skipped.values())


def test_seats_across_nodes():
    binder = Binder(machine(4, sockets=2, nodes=3))
    assert binder.binding(6, "compact") == (2, (0, 1, 2))
    assert binder.binding(8, "compact") == (2, (0, 1, 2, 3))
    assert binder.binding(6, "spread") == (3, (0, 2))
    assert binder.boundaries() == {2: "socket", 4: "node", 8: "node"}


def test_the_quota_the_mask_and_kinds_of_core():
    assert machine(8, cpu_quota=2.5).cores_per_node == 2
    cpus = [Cpu(number=i, core=i, kind=int(i >= 2), usable=i != 3) for i in range(5)]
    mixed = machine(cpus=cpus)
    assert Binder(mixed).binding(4, "compact").cpus == (2, 4, 0, 1)
    assert "The 2 fastest come first" in next(machine_caveats(mixed))
    assert "cannot rank them" in next(machine_caveats(machine(cpus=cpus, kinds_unranked=True)))


def host_from_xml(folder, megahertz, allowed=None, **variables):
    """As hwloc sees two sockets, with a CPU for each clock."""
    need_hwloc()

    def sets(cpus):
        mask = hex(sum(1 << cpu for cpu in cpus))
        return f'cpuset="{mask}" complete_cpuset="{mask}" {ONE_NODE}'

    everything, half = range(len(megahertz)), len(megahertz) // 2
    sockets = "".join(
        f'<object type="Package" {sets(part)}>'
        + "".join(f'<object type="PU" os_index="{cpu}" {sets([cpu])}/>' for cpu in part)
        + "</object>"
        for part in (everything[:half], everything[half:])
    )
    kinds = "".join(
        f"<cpukind {sets(cpu for cpu in everything if megahertz[cpu] == clock).split()[0]}>"
        f'<info name="FrequencyMaxMHz" value="{clock}"/></cpukind>'
        for clock in dict.fromkeys(megahertz)
    )
    (folder / "host.xml").write_text(
        f'<topology version="2.0"><object type="Machine" os_index="0" {sets(everything)} allowed_nodeset="0x1" '
        f'allowed_{sets(allowed or everything).split()[0]}><object type="NUMANode" os_index="0" {sets(everything)}/>'
        f"{sockets}</object>{kinds}</topology>"
    )
    environment = {"HWLOC_XMLFILE": str(folder / "host.xml"), **variables}
    return json.loads(build("64").run("omp", 0, "machine", env=environment).stdout)["hosts"][0]


@pytest.mark.parametrize("ranking", ["frequency", "none"])
def test_kinds_of_core_as_hwloc_gives_them(tmp_path, ranking):
    host = host_from_xml(tmp_path, [5000, 3000], HWLOC_CPUKINDS_RANKING=ranking)
    assert host["kinds_unranked"] == (ranking == "none")
    assert [cpu["kind"] for cpu in host["cpus"]] == ([0, 1] if ranking == "none" else [1, 0])


@pytest.mark.parametrize(("fast", "differ"), [(3100, False), (4000, True)])
def test_compact_stays_in_one_socket_whatever_the_clocks(tmp_path, fast, differ):
    where = machine(cpus=host_from_xml(tmp_path, [fast, 3000, 3000, fast])["cpus"])
    assert Binder(where).binding(2, "compact").cpus == (0, 1)
    assert any("differ in kind" in caveat for caveat in machine_caveats(where)) == differ


def test_part_of_a_node_does_not_pass_for_all(tmp_path):
    """As under Slurm's ConstrainCores."""
    where = machine(cpus=host_from_xml(tmp_path, [3000] * 16, allowed=[4, 5, 6, 7])["cpus"])
    where.job_id = "7"
    assert where.label.endswith("4 of 16 cores") and "does not hold whole nodes" in next(machine_caveats(where))
    assert Binder(where).binding(2, "compact").cpus == (4, 5)


@pytest.mark.parametrize("mistake", [{"HWLOC_SYNTHETIC": "pack:2 cor"}, {"HWLOC_XMLFILE": "gone.xml"}])
def test_a_mistaken_machine_is_not_replaced_by_this_one(tmp_path, mistake):
    need_hwloc()
    done = montbench("run", write_spec(tmp_path), "--dry-run", cwd=tmp_path, env=mistake)
    assert done.returncode and "cannot read the topology in HWLOC_SYNTHETIC or HWLOC_XMLFILE" in done.stderr


def test_cpus_past_the_limit_are_named(tmp_path):
    need_hwloc()
    huge = {"HWLOC_SYNTHETIC": "pack:8 core:192 pu:2"}
    done = montbench("run", write_spec(tmp_path), "--dry-run", cwd=tmp_path, env=huge)
    assert "1,024 CPUs cannot be used: the limit is CPUs numbered below 2,048" in done.stdout


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"engines": '"peer:gmp"'}, "GMP and OpenSSL"),
        ({"engines": '"mpi:pshs"'}, "no working mpicc"),
        ({"engines": '"omp:pshs"', "kernel": '"ifma"'}, "lacks the instructions"),
    ],
)
def test_what_cannot_run_is_skipped_with_the_reason(keys, reason):
    assert reason in plan_of(machine(binaries=["omp_pfios"]), **keys).entries[-1].skip


def test_a_setting_is_swept_only_for_engines_that_have_it():
    plan = plan_of(machine(), engines='["omp:pfios", "mpi:pshs", "peer:gmp"]', cores=2, block=[1, 2, 3], batch=[1, 2])
    counts = Counter(entry.point.engine for entry in plan.entries)
    assert counts == {"seq:fios-mod": 1, "peer:gmp": 1, "omp:pfios": 2, "mpi:pshs": 6}


def test_openssls_own_limit_is_a_skip():
    plan = plan_of(machine(), engines='"peer:openssl"', op='"rsa-public"', bits=[16384, 16385])
    assert [entry.point.bits for entry in plan.entries if "OpenSSL's own limit" in entry.skip] == [16385]
