"""A queue under a team's load."""

import json
import os
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import PROJECT, Benchmark, World, faster

# The first release, which has no queue.
BASELINE = os.environ.get("BASELINE", "ecdf570")
# How many seconds stand for one minute of the day. With fewer, a listing of heads would outlive a
# check, as it does not in real life.
MINUTE = 2.6
CHECK_MINUTES = (4, 6, 8)
WORKING_DAY = 8 * 60


def slots(world: World) -> None:
    branches = [f"topic-{number}" for number in range(8)]
    world.repo("app", branches)
    commands = []
    for count in (1, 4):
        entry = world.entry("app", branches=["topic-*"], check="sleep 2")
        config = world.write(f"{count}.json", {"slots": count, "repos": [entry]})
        commands.append(f"env LOCAL_CI_CONFIG={config} local-ci poll")
    one, four = world.time(*commands, prepare=f"rm -rf {world.state}", runs=3)
    faster("Eight heads that each sleep 2 s, four slots", four, one, "one slot", 3.5)


@dataclass(frozen=True, order=True)
class Event:
    minute: float
    number: int
    is_merge: bool = False


def day(seed: int) -> Iterator[Event]:
    """Thirty pull requests with three pushes each. Half of the later pushes are quick fixes."""
    dice = random.Random(seed)
    merged = dice.sample(range(1, 31), 10)
    lives = []
    for place in range(1, 31):
        gaps = [dice.uniform(1, 4) if dice.random() < 0.5 else dice.uniform(15, 60) for _ in range(2)]
        gaps += [dice.uniform(30, 60)] * (place in merged)
        lives.append((dice.uniform(0, WORKING_DAY - sum(gaps)), gaps))
    for number, (minute, gaps) in enumerate(sorted(lives), start=1):
        yield Event(minute, number)
        for place, gap in enumerate(gaps):
            minute += gap
            yield Event(minute, number, is_merge=place == 2)


class Replay:
    """One binary's day, with a poll every minute."""

    def __init__(self, root: Path, binary: Path, check_minutes: int) -> None:
        root.mkdir()
        self.world, self.binary = World(root), shutil.copy(binary, root)
        self.world.repo("app")
        self.world.configure([self.world.entry("app", prs=True, check=f"sleep {check_minutes * MINUTE}")])
        self.world.write("bin/hook", 'case $call in *state=success*) echo "$(date +%s.%N) $call" >>"$dir/greens";; esac')
        self.open: dict[int, str] = {}
        self.last_pushes: dict[int, tuple[str, float]] = {}

    def median_wait(self, events: list[Event]) -> float:
        """Seconds from a pull request's last push to its verdict. One that has none is not merged."""
        start, minute, polls = time.time(), 0, []
        while events or len(self.waits()) < len(self.last_pushes):
            is_event = bool(events) and events[0].minute < minute
            time.sleep(max(0, start + (events[0].minute if is_event else minute) * MINUTE - time.time()))
            if not is_event:
                polls.append(subprocess.Popen([self.binary, "poll"], env=self.world.env, stdout=subprocess.DEVNULL))
                minute += 1
            elif events[0].is_merge and events[0].number not in self.waits():
                events = sorted([*events[1:], Event(minute + 5, events[0].number, is_merge=True)])
            else:
                self.play(events.pop(0))
        if any(poll.wait() for poll in polls):
            raise SystemExit(f"a poll of {self.binary} failed")
        return statistics.median(self.waits().values())

    def play(self, event: Event) -> None:
        branch = f"topic-{event.number}"
        if event.is_merge:
            self.world.sh(f"git checkout -q main; git merge -q --no-ff --no-edit {branch}; git push -q origin main", "app")
            del self.open[event.number]
        else:
            fork = "" if event.number in self.open else f"git branch {branch} main;"
            self.open[event.number] = self.world.sh(
                f"{fork} git checkout -q {branch}; echo more >> {branch}; git add -A; git commit -qm More;"
                f"git push -q origin {branch}; git rev-parse HEAD", "app")
            self.last_pushes[event.number] = (self.open[event.number], time.time())
        pulls = ({"number": number, "headRefName": f"topic-{number}", "headRefOid": sha, "baseRefName": "main",
                  "isCrossRepository": False, "author": {"login": "member"}} for number, sha in self.open.items())
        self.world.write("bin/prs.new", "\n".join(map(json.dumps, pulls))).rename(self.world.root / "bin/prs.json")

    def waits(self) -> dict[int, float]:
        greens = self.world.root / "bin/greens"
        lines = greens.read_text().splitlines() if greens.exists() else []
        return {number: float(line.split()[0]) - pushed
                for number, (sha, pushed) in self.last_pushes.items() for line in reversed(lines) if sha in line}


def build_of(commit: str) -> Path:
    source = PROJECT / "target" / f"source-{commit}"
    if not source.exists():
        source.mkdir()
        subprocess.run(f"git archive {commit} | tar -xC '{source}'", shell=True, cwd=PROJECT, check=True)
    subprocess.run(["cargo", "build", "--quiet", "--locked", "--release"], cwd=source, check=True)
    return source / "target/release/local-ci"


def team_day(world: World) -> None:
    """All replays run side by side, since their checks only sleep."""
    binaries = {"ours": world.root / "bin/local-ci", "baseline": build_of(BASELINE)}
    events = sorted(day(int(os.environ.get("SEED", "1"))))
    replays = {(minutes, name): Replay(world.root / f"{name}-{minutes}", binary, minutes)
               for minutes in CHECK_MINUTES for name, binary in binaries.items()}
    with ThreadPoolExecutor(len(replays)) as all_at_once:
        waits = dict(zip(replays, all_at_once.map(lambda replay: replay.median_wait(list(events)), replays.values())))
    for minutes in CHECK_MINUTES:
        what = f"A replayed day, {minutes}-minute check, median wait"
        faster(what, waits[minutes, "ours"], waits[minutes, "baseline"], BASELINE, 2)


BENCHMARKS: list[Benchmark] = [slots, team_day]
