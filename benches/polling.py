"""From a push to its tick."""

import base64
import json
import random
import shutil

from harness import Benchmark, World, at_most, faster, report, shell

LAND = "git -C app commit -q --allow-empty -m Next; git -C app push -q origin main"


def idle_poll(world: World) -> None:
    world.repo("app")
    world.configure([world.entry("app", check="true")])
    world.history("app", 100_000, oldest=[world.sh("git rev-parse HEAD", "app")])
    ours, git = world.time("local-ci poll", "git ls-remote app.git", runs=200)
    at_most("Idle poll, one repo, 100,000 rows", ours, git, "one `git ls-remote`", 2)


def idle_poll_far(world: World) -> None:
    """The round trip is a stand-in for ssh that sleeps, then serves the local origin."""
    branches = ["main", "dev", "release"]
    world.repo("app", branches[1:])
    world.write("bin/far", '#!/bin/sh\nfor last; do :; done\nsleep 0.1\neval "exec $last"\n').chmod(0o755)
    world.env |= {"GIT_SSH": "far", "GIT_SSH_VARIANT": "ssh"}
    url, heads = f"far.invalid:{world.root}/app.git", world.sh("git rev-list --all", "app.git").split()
    world.configure([world.entry(f"r{n}", remote=url, branches=branches, check="true") for n in range(20)])
    for number in range(20):
        world.history(f"r{number}", 100, oldest=heads)
    each = f"for r in $(seq 20); do for b in {' '.join(branches)}; do git ls-remote {url} refs/heads/$b; done; done"
    ours, in_turn = world.time("local-ci poll", shell(each), runs=3)
    faster("Idle poll, 20 repos x 3 branches, 100 ms round trip", ours, in_turn, "a listing per branch", 20)


def same_tree(world: World) -> None:
    world.repo("app")
    times = []
    for reuse in (False, True):
        world.configure([world.entry("app", check="sleep 10", reuse=reuse)])
        world.sh(f"{LAND}; local-ci poll" if reuse else "true")
        times += world.time("local-ci poll", prepare=LAND, runs=5 if reuse else 1)
    faster("A new commit with a green commit's tree, 10 s check", times[1], times[0], "running it", 30)


def second_run(world: World) -> None:
    world.many_files("app", 20_000)
    world.write("app/.local-ci.json", {"checks": [{"run": "true"}]})
    world.repo("app")
    world.sh("local-ci run; git repack -adq", "app")
    edit = "rm -rf ../fresh; date +%N > README; git commit -qam Next"
    ours, fresh, clone = world.time("local-ci run", "local-ci run --fresh",
                                    f"git clone -q --depth 1 file://{world.root}/app ../fresh",
                                    cwd="app", prepare=f"local-ci run; sleep 1; {edit}", runs=10)
    at_most("A second `run` on 20,000 files, one changed", ours, fresh, "a run in a fresh clone", 0.2)
    at_most("The same", ours, clone, "a bare `git clone --depth 1`", 0.2)


def loud_check(world: World) -> None:
    """With ten secrets, one of them a key of many lines."""
    dice = random.Random(1)
    values = [base64.b64encode(dice.randbytes(size)).decode() for size in (9, 12, 15, 18, 24, 30, 30, 48, 64)]
    values.append(base64.encodebytes(dice.randbytes(1200)).decode())
    secrets = {f"SECRET_{n}": str(world.write(f"secret-{n}", value)) for n, value in enumerate(values)}
    loud = "yes 'a line of the sort that a build prints, over and over' | head -c 900000000"
    world.repo("app")
    world.configure([world.entry("app", check=loud, secrets=secrets)])
    clear = f"rm -rf file {world.state}/app/runs/*/steps {world.state}/app/runs/*/*.log; sync"
    ours, cat = world.time("local-ci run app", shell(f"{loud} | cat > file"), prepare=clear, runs=5)
    at_most("A check that prints 900 MB, with ten secrets", ours, cat, "`\\| cat > file`", 1.5)

    world.configure([world.entry("app", check=f"{loud}; grep VmHWM /proc/$PPID/status > {world.root}/peak", secrets=secrets)])
    world.sh("local-ci run app")
    megabytes = int((world.root / "peak").read_text().split()[1]) / 1000
    report("The same, peak memory", ours, f"{megabytes:.1f} MB", "under 20 MB", megabytes < 20)


def publishing(world: World) -> None:
    world.repo("app")
    commands = []
    for runs in (10, 10_000):
        shutil.rmtree(world.state, ignore_errors=True)
        world.configure([world.entry("app", check="echo fine")])
        world.sh("local-ci run app")
        world.multiply_runs("app", runs)
        world.state.rename(world.root / f"state-{runs}")
        settings = {"state": f"state-{runs}", "site": {"dir": f"site-{runs}", "url": "https://ci.invalid"}}
        config = world.write(f"{runs}.json", json.dumps({"repos": [world.entry("app", check="echo fine")], **settings}))
        commands.append(f"env LOCAL_CI_CONFIG={config} local-ci run app")
        world.sh(f"env LOCAL_CI_CONFIG={config} local-ci web --publish --no-open")
    short, long = world.time(*commands, runs=10)
    at_most("A run that is published, 10,000 runs of history", long, short, "the same with 10", 2)


BENCHMARKS: list[Benchmark] = [idle_poll, idle_poll_far, same_tree, second_run, loud_check, publishing]
