"""Running a repo's workflows, beside act in host mode."""

import os
import subprocess
from pathlib import Path

from harness import PROJECT, Benchmark, World, at_most

ACT = f"{PROJECT}/tests/act push"
CHECKOUT = {"uses": "actions/checkout@v5"}


def add_workflow(world: World, steps: list[dict[str, str]], **job: object) -> None:
    # JSON is YAML too.
    world.write("app/.github/workflows/ci.yml",
                {"on": "push", "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps, **job}}})
    world.repo("app")
    world.configure([world.entry("app")])


def compare(world: World, what: str, limit: float, runs: int, change: str | None = None) -> None:
    commands = ("local-ci run app --no-status", "local-ci check --workflows")
    for command in commands:
        world.sh(command, "app")
    push = change and f"{change}; git commit -qam Change; git push -q origin main"
    *ours, act = world.time(*commands, ACT, cwd="app", runs=runs, prepare=push)
    for name, time in zip(("run", "check --workflows"), ours):
        at_most(f"`{name}`, {what}", time, act, "act", limit)


def workflow_steps(world: World) -> None:
    add_workflow(world, [{"run": "true"}] * 20)
    compare(world, "a workflow of 20 trivial steps", 0.5, 60)


def workflow_files(world: World) -> None:
    world.many_files("app", 20_000)
    add_workflow(world, [CHECKOUT, {"run": "test -s README"}])
    compare(world, "a workflow on a new commit of 20,000 files", 0.2, 10, "date +%N >> README")


def workflow_crate(world: World) -> None:
    """Its dependencies are some of local-ci's own, so that they are on this machine."""
    sysroot = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    world.env["PATH"] += f":{sysroot}/bin"
    world.env["CARGO_NET_OFFLINE"] = "true"
    (world.root / ".cargo").mkdir()
    (world.root / ".cargo/registry").symlink_to(Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry")
    world.write("app/Cargo.toml", '[package]\nname = "app"\nedition = "2024"\n[dependencies]\nregex = "1"\n'
                'serde_json = "1"\nclap = { version = "4", features = ["derive"] }\n')
    world.write("app/Cargo.lock", (PROJECT / "Cargo.lock").read_text())
    world.write("app/.gitignore", "/target\n")
    world.write("app/src/lib.rs", '#[test]\nfn matches() { assert!(regex::Regex::new("a+").is_ok()); }\n')
    world.sh("cargo tree", "app")
    add_workflow(world, [CHECKOUT, {"run": "cargo test"}])
    compare(world, "a workflow after a one-line change in a Rust crate", 0.1, 3,
            'echo "pub const N$(date +%s%N): u8 = 1;" >> src/lib.rs')


def workflow_matrix(world: World) -> None:
    add_workflow(world, [CHECKOUT, {"run": "true"}], strategy={"matrix": {"leg": list(range(256))}})
    compare(world, "a matrix of 256 jobs", 1, 3)


BENCHMARKS: list[Benchmark] = [workflow_steps, workflow_files, workflow_crate, workflow_matrix]
