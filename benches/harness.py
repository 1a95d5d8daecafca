"""A throwaway world to measure in, and hyperfine to measure with."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
TOOLS = ("hyperfine", "git", "act", "mise", "lefthook", "pre-commit", "prek", "shellcheck", "pytest")


class World:
    """An empty home, local origins and the fake gh. Nothing in it reaches a network."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.state = root / ".local/state/local-ci"
        (root / "bin").mkdir()
        (root / "bin/gh").symlink_to(PROJECT / "tests/fake-gh")
        (root / "bin/local-ci").symlink_to(PROJECT / "target/release/local-ci")
        self.write(".gitconfig", "[user]\nname = Bench\nemail = bench@example.invalid\n"
                   "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n")
        folders = dict.fromkeys(str(Path(find(tool)).parent) for tool in TOOLS)
        self.env = {
            "HOME": str(root), "PATH": ":".join([str(root / "bin"), *folders, "/usr/bin", "/bin"]),
            "GIT_CONFIG_NOSYSTEM": "1", "MISE_OFFLINE": "1", "MISE_TRUSTED_CONFIG_PATHS": str(root),
        }

    def write(self, path: str | Path, content: str | dict[str, Any]) -> Path:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return file

    def sh(self, script: str, cwd: str = ".") -> str:
        done = subprocess.run(["sh", "-ec", script], cwd=self.root / cwd, env=self.env, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode != 0:
            sys.exit(f"`{script}` failed:\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def repo(self, name: str, branches: Iterable[str] = ()) -> None:
        """Commits what is in the folder `name`, and pushes it to `name`.git."""
        self.write(f"{name}/README", name)
        self.sh(f"git init -q --bare ../{name}.git; git init -q; git remote add origin ../{name}.git;"
                "git add -A; git commit -qm First; git push -q origin main", name)
        for branch in branches:
            self.sh(f"git push -q origin $(git commit-tree -m {branch} HEAD^{{tree}}):refs/heads/{branch}", name)

    def entry(self, name: str, origin: str = "app", **settings: Any) -> dict[str, Any]:
        return {"name": name, "slug": f"owner/{name}", "remote": str(self.root / f"{origin}.git"),
                "branches": ["main"], **settings}

    def configure(self, repos: list[dict[str, Any]], **settings: Any) -> None:
        self.write(".config/local-ci/config.json", {"repos": repos, **settings})

    def history(self, name: str, rows: int, oldest: Iterable[str] = ()) -> None:
        """Writes `rows` verdicts. Those on `oldest` come first, where they are slowest to find."""
        shas = [*oldest, *(f"{number:040x}" for number in range(rows))]
        self.write(self.state / name / "results.tsv", "".join(
            f"2027-01-02T10:25:17Z\t{sha}\tsuccess\t41\tmain\t{self.state}/{name}/{sha}.log\n" for sha in shas))

    def multiply_runs(self, name: str, total: int) -> None:
        """Copies a repo's one run until it has `total`, each of another commit."""
        records = self.state / name
        first, row = records / "runs/1", (records / "results.tsv").read_text()
        record = json.loads((first / "run.json").read_text())
        with open(records / "results.tsv", "a") as results:
            for number in range(2, total + 1):
                folder, sha = records / f"runs/{number}", f"{number:040x}"
                shutil.copytree(first, folder)
                self.write(folder / "run.json", {**record, "id": number, "sha": sha})
                results.write(row.replace(record["sha"], sha).replace("/runs/1/", f"/runs/{number}/"))
        self.write(records / "last-run", f"{total}\n")

    def many_files(self, name: str, count: int) -> None:
        for number in range(count):
            self.write(f"{name}/src/{number % 97}/{number // 97 % 7}/f{number}.txt", f"file {number}\n" * 20)

    def time(self, *commands: str, cwd: str = ".", runs: int = 60, prepare: str | None = None,
             stdin: Path | None = None) -> list[float]:
        """Each command's median time. They take turns, so that a slow spell hits them alike."""
        os.sync()
        rounds = min(runs, 5)
        options = ["--shell=none", "--style=none", f"--runs={runs // rounds}", f"--export-json={self.root}/times.json"]
        options += ["--warmup=3"] * (runs >= 30)
        options += [f"--prepare=sh -ec {shlex.quote(prepare)}"] * (prepare is not None)
        options += [f"--input={stdin}"] * (stdin is not None)
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(rounds):
            self.sh(shlex.join(["hyperfine", *options, *commands]), cwd)
            for own, result in zip(times, json.loads((self.root / "times.json").read_text())["results"]):
                own += result["times"]
        return [sorted(own)[len(own) // 2] for own in times]


Benchmark = Callable[[World], None]


def find(tool: str) -> str:
    return shutil.which(tool) or sys.exit(f"`{tool}` is not on PATH; `.ci/install-tools bench` installs it")


def shell(script: str) -> str:
    return f"sh -c {shlex.quote(script)}"


def at_most(what: str, ours: float, other: float, name: str, limit: float) -> None:
    report(what, ours, f"{ours / other:.2f}x {name}", f"at most {limit}x", ours / other <= limit)


def faster(what: str, ours: float, other: float, name: str, least: float) -> None:
    report(what, ours, f"{other / ours:.2f}x faster than {name}", f"at least {least}x", other / ours >= least)


def report(what: str, seconds: float, ratio: str, target: str, is_met: bool) -> None:
    print(f"| {what} | {seconds * 1000:.1f} ms | {ratio} | {target}{'' if is_met else ' (missed)'} |", flush=True)


def run_benchmarks(benchmarks: list[Benchmark], names: list[str]) -> None:
    known = [benchmark.__name__ for benchmark in benchmarks]
    if unknown := set(names) - set(known):
        sys.exit(f"no benchmark is named {', '.join(unknown)}; there are: {' '.join(known)}")
    print("| Work | Time | Ratio | Target |\n|---|--:|---|---|")
    for benchmark in benchmarks:
        if not names or benchmark.__name__ in names:
            with tempfile.TemporaryDirectory() as root:
                benchmark(World(Path(root).resolve()))
