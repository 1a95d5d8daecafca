"""Makes DIR/prefix an installation of the Python that runs this, with packages of its own.

A virtual environment would not do: tools take it for the project's, and `pip install --user` and
`uv pip install --system` refuse one. Python finds its prefix from where its program is, so a copy of
the program beside links to the standard library is a whole installation.
"""

import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

PACKAGE_FOLDERS = ("site-packages", "dist-packages")
PIP = ("pip", "setuptools", "pkg_resources", "_distutils_hack") if sys.version_info < (3, 12) else ("pip",)


def link_all(source: Path, to: Path, is_wanted: "Callable[[str], bool]") -> None:
    to.mkdir(parents=True, exist_ok=True)
    for name in filter(is_wanted, os.listdir(source) if source.is_dir() else []):
        if not os.path.lexists(to / name):
            (to / name).symlink_to(source / name)


def copy_interpreter(prefix: Path) -> None:
    base, library = Path(sys.base_prefix), Path(os.__file__).parent
    below = library.relative_to(base)
    link_all(library, prefix / below, lambda name: name not in (*PACKAGE_FOLDERS, "EXTERNALLY-MANAGED"))
    link_all(library.parent, prefix / below.parent, lambda name: name.startswith(("lib", "t", "ossl")))
    link_all(base, prefix, lambda name: name in ("include", "ssl"))
    program = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    link_all(program.parent, prefix / "bin", lambda name: name.startswith("libpypy"))
    shutil.copy(program, prefix / "bin/python")
    for name in ("python3", f"python3.{sys.version_info.minor}", library.name):
        if not (prefix / "bin" / name).exists():
            (prefix / "bin" / name).symlink_to("python")


def borrow_packages(to: Path, packages: str) -> "list[Path]":
    """Gives what is to go on the import path. With no records of them, pip never removes the originals."""
    def is_wanted(name: str) -> bool:
        return name in PIP or packages == "all" and not name.endswith((".dist-info", ".egg-info", ".pth", ".egg-link"))

    for folder in site.getsitepackages():
        link_all(Path(folder), to, is_wanted)
    wheels = Path(os.__file__).parent.glob("ensurepip/_bundled/*.whl")
    return [] if (to / "pip").exists() else list(wheels)


def main(folder: Path, packages: str) -> None:
    draft, prefix = Path(tempfile.mkdtemp(dir=folder)), folder / "prefix"
    copy_interpreter(draft)
    ask = "import sys, sysconfig; print(sys.prefix, sysconfig.get_path('purelib'), sep='\\n')"
    found, own = map(Path, subprocess.check_output([draft / "bin/python", "-I", "-c", ask]).decode().splitlines())
    if found.resolve() != draft or draft not in own.resolve().parents:
        sys.exit(f"a copy of {sys.executable} would still install into {own}")
    own.mkdir(parents=True, exist_ok=True)
    path = [prefix / "borrowed", *borrow_packages(draft / "borrowed", packages)]
    (own / "borrowed.pth").write_bytes(b"".join(os.fsencode(entry) + b"\n" for entry in path))
    try:
        draft.rename(prefix)
    except OSError:
        # Another of the job's processes was quicker.
        if not prefix.is_dir():
            raise


main(Path(sys.argv[1]).resolve(), sys.argv[2])
