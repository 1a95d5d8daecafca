"""Each command at its usual size and at ten times that. None should grow faster than its job."""

import json
from collections.abc import Callable

from harness import Benchmark, World, at_most

# Ten times the work, and room for noise and for caches that no longer hold it all.
LINEAR = 13


def compare(world: World, noun: str, size: int, prepare: Callable[[World, int], dict[str, str]], cwd: str = ".") -> None:
    """`prepare` builds a world of some size, and names the commands to time in it."""
    times = []
    for count in (size // 10, size):
        (world.root / str(count)).mkdir()
        own = World(world.root / str(count))
        commands = prepare(own, count)
        times.append(own.time(*commands.values(), cwd=cwd, runs=5))
    for name, small, large in zip(commands, *times):
        at_most(f"{name}, {size:,} {noun}", large, small, f"the same with {size // 10:,}", LINEAR)


def local_ci(*commands: str) -> dict[str, str]:
    return {f"`{command}`": f"local-ci {command}" for command in commands}


def many_repos(world: World) -> None:
    def prepare(own: World, count: int) -> dict[str, str]:
        own.repo("app")
        own.configure([own.entry(f"r{number}", check="true") for number in range(count)])
        own.write("bin/crontab", f"#!/bin/sh\necho '* * * * * {own.root}/bin/local-ci poll'\n").chmod(0o755)
        own.sh("local-ci add owner/r0; local-ci poll")
        return local_ci("poll", "status", "repos", "doctor", "web --no-open", "prune", "post", "wait r0", "cancel", "add owner/r1")
    compare(world, "repos", 200, prepare)


def many_pulls(world: World) -> None:
    def prepare(own: World, count: int) -> dict[str, str]:
        own.repo("app")
        own.configure([own.entry("app", check="true", prs=True)])
        own.history("app", count, oldest=[own.sh("git rev-parse HEAD", "app")])
        own.write("bin/prs.json", "\n".join(json.dumps({
            "number": number, "headRefName": f"topic-{number}", "headRefOid": f"{number:040x}",
            "isCrossRepository": number % 5 == 0, "author": {"login": "member"},
        }) for number in range(count)))
        return local_ci("poll", "status")
    compare(world, "pull requests", 1000, prepare)


def many_steps(world: World) -> None:
    def prepare(own: World, count: int) -> dict[str, str]:
        kinds = ["lint", "lint", "test", None, "lint", "build"]
        for number in range(count):
            own.write(f"app/part{number}/file", str(number))
        own.write("app/.local-ci.json", {"checks": [
            {"label": f"s{n}", "run": f"echo {n}", "kind": kinds[n % 6], "inputs": [f"part{n}"],
             "needs": [f"s{n // 2}"] * (n > 0)} for n in range(count)]})
        own.repo("app")
        own.sh("local-ci check", "app")
        return local_ci("check --no-reuse", "check", "run", "log", "artifacts", "status", "web --no-open")
    compare(world, "steps", 500, prepare, cwd="app")


def many_files(world: World) -> None:
    def prepare(own: World, count: int) -> dict[str, str]:
        own.many_files("app", count)
        own.write("app/.local-ci.json", {"checks": [{"run": "true", "kind": "fix"}, {"run": ":", "inputs": ["src/1"]}]})
        own.repo("app")
        own.configure([own.entry("app")])
        own.sh("local-ci run; local-ci run app", "app")
        return local_ci("check", "check --reuse", "run", "run app")
    compare(world, "files", 100_000, prepare, cwd="app")


def many_runs(world: World) -> None:
    def prepare(own: World, count: int) -> dict[str, str]:
        own.repo("app")
        own.configure([own.entry("app", check="echo fine")])
        own.sh("local-ci run app")
        own.multiply_runs("app", count)
        first = {"A first `web`": "sh -c 'local-ci web --no-open --out site-$$'"}
        own.sh("local-ci web --no-open")
        return local_ci("run app", "prune --dry-run", "wait app", "bisect app", "web --no-open") | first
    compare(world, "runs", 10_000, prepare)


BENCHMARKS: list[Benchmark] = [many_repos, many_pulls, many_steps, many_files, many_runs]
