"""From an edit to a verdict, beside the tools that people use for it today."""

import json
import shlex

from harness import Benchmark, World, at_most, faster

PEERS = {
    "prek": "prek run --all-files",
    "pre-commit": "pre-commit run --all-files",
    "mise": "mise run all",
    "lefthook": "lefthook run pre-commit --all-files --no-auto-install",
}


def give_peers(world: World, commands: dict[str, str]) -> None:
    """The same commands for each peer, in its parallel mode. pre-commit has none across hooks."""
    lines = {name: f"bash -c {shlex.quote(command)}" for name, command in commands.items()}
    hooks = [{"id": name, "name": name, "entry": line, "language": "system", "pass_filenames": False,
              "always_run": True, "priority": 0} for name, line in lines.items()]
    # JSON is YAML too, and its strings are TOML's.
    world.write("app/.pre-commit-config.yaml", {"repos": [{"repo": "local", "hooks": hooks}]})
    jobs = {name: {"run": command} for name, command in commands.items()}
    world.write("app/lefthook.yml", {"pre-commit": {"parallel": True, "commands": jobs}})
    tasks = "".join(f"{name} = {json.dumps(command)}\n" for name, command in commands.items())
    # Beside the project, so that local-ci has no reason to ask mise for its tasks.
    world.write("mise.toml", f'[task_config]\ndir = "{world.root}/app"\n[tasks]\n{tasks}'
                f"all.depends = {json.dumps(list(commands))}\n")


def trivial_steps(world: World) -> None:
    commands = {f"step{number}": "true" for number in range(20)}
    world.write("app/.local-ci.json", {"checks": [{"label": name, "run": run} for name, run in commands.items()]})
    give_peers(world, commands)
    world.repo("app")
    loop = "bash -c 'for step in {1..20}; do bash -c true; done'"
    ours, bare = world.time("local-ci check", loop, cwd="app", runs=150)
    at_most("`check`, 20 trivial steps", ours, bare, "a bare `bash -c` loop", 1.5)
    ours, *peers = world.time("local-ci check --jobs 20", *PEERS.values(), cwd="app", runs=60)
    for name, time in zip(PEERS, peers):
        faster("The same, each tool in its parallel mode", ours, time, name, 1)


def write_package(world: World, folder: str, functions: int) -> None:
    """A package whose tests really compute."""
    test = "def test_{0}():\n    assert sum(n * n for n in range(400_000)) > {0}\n"
    world.write(f"app/{folder}/test_{folder.replace('/', '_')}.py", "".join(map(test.format, range(functions))))


def overlap(world: World) -> None:
    script = "#!/bin/sh\n" + "".join(f'v{n}=$(date)\nif [ -n "$v{n}" ]; then echo "$v{n}"; fi\n' for n in range(60))
    world.write("app/.shellcheckrc", "")
    world.write("app/pytest.ini", "[pytest]\n")
    world.write("app/.gitignore", "__pycache__\n")
    write_package(world, "tests", 60)
    world.write("app/s0.sh", script)
    world.repo("app")
    # As many scripts as take shellcheck about as long as the tests take pytest.
    one_script, tests = world.time("shellcheck s0.sh", "pytest -q", cwd="app", runs=3)
    for number in range(round(tests / one_script)):
        world.write(f"app/s{number}.sh", script)
    ours, in_turn = world.time("local-ci check --strict", "local-ci check --strict --jobs 1", cwd="app", runs=5)
    faster("`check`, shellcheck and pytest of about equal time", ours, in_turn, "in turn", 1.6)


def one_package_edited(world: World) -> None:
    commands = {name: f"pytest -q -p no:cacheprovider packages/{name}" for name in "abcd"}
    for name in commands:
        write_package(world, f"packages/{name}", 30)
    checks = [{"label": name, "run": run, "kind": "test", "inputs": [f"packages/{name}"]} for name, run in commands.items()]
    world.write("app/.local-ci.json", {"detect": False, "checks": checks})
    world.write("app/.gitignore", "__pycache__\n")
    give_peers(world, commands)
    world.repo("app")
    world.sh("local-ci check", "app")
    ours, full, *peers = world.time("local-ci check --strict", "local-ci check --strict --no-reuse", *PEERS.values(),
                                    cwd="app", prepare="date +%N > packages/c/edited", runs=5)
    best, name = min(zip(peers, PEERS))
    faster("`check` after an edit in one of four packages", ours, full, "a full run", 3)
    faster("The same", ours, best, f"the best peer, {name}", 2)


def detection(world: World) -> None:
    world.many_files("app", 100_000)
    for name in ("Cargo.toml", "pytest.ini", "tools/a.sh", ".shellcheckrc", "node_modules/x/b.sh"):
        world.write(f"app/{name}", "")
    world.sh("git init -q; git add -A", "app")
    ours, git = world.time("local-ci check --dry-run", "git ls-files", cwd="app", runs=20)
    at_most("Detection on 100,000 files", ours, git, "`git ls-files`", 10)


BENCHMARKS: list[Benchmark] = [trivial_steps, overlap, one_package_edited, detection]
