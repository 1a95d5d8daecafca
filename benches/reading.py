"""The commands that people and agents call all day."""

from harness import Benchmark, World, at_most, faster, shell


def status(world: World) -> None:
    world.configure([world.entry(f"r{number}") for number in range(20)])
    for number in range(20):
        world.history(f"r{number}", 20_000)
    ours, tails = world.time("local-ci status", shell(f"for f in {world.state}/*/results.tsv; do tail -n 5 $f; done"))
    faster("`status`, 20 repos x 20,000 rows", ours, tails, "a `tail` loop", 2)


def long_history(world: World) -> None:
    world.repo("app")
    world.configure([world.entry("app", check='echo fine | tee "$LOCALCI_TASK_OUTPUT_DIR/report"')])
    world.sh("local-ci run app")
    world.multiply_runs("app", 10_000)
    commands = ["status", "log app main", "artifacts app"]
    *times, cat = world.time(*(f"local-ci {command}" for command in commands), "cat /dev/null", runs=200)
    for command, ours in zip(commands, times):
        at_most(f"`{command.split()[0]}`, 10,000 runs", ours, cat, "the start of `cat`", 10)


def gate(world: World) -> None:
    world.write("app/.local-ci.json", {"checks": [{"run": "true"}]})
    world.repo("app")
    world.sh("local-ci check; git commit -q --allow-empty -m Next", "app")
    for what, command, other, limit in (
        ("no push", "cargo test --workspace 2>&1 | tail -n 20 && git status", "cat", 2),
        ("a push", "git add -A && git push origin main", "git rev-parse HEAD", 5),
    ):
        call = {"cwd": str(world.root / "app"), "tool_name": "Bash", "tool_input": {"command": command}}
        ours, floor = world.time("local-ci gate", other, cwd="app", stdin=world.write("call", call), runs=500)
        at_most(f"`gate`, {what}", ours, floor, f"`{other}`", limit)


BENCHMARKS: list[Benchmark] = [status, long_history, gate]
