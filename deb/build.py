"""`make deb`: writes dist/wifiloc_VERSION_ARCH.deb. It needs dpkg-deb, but neither root nor a machine of that kind.

Debian's own Python libraries are too old for wifiloc. So the package holds the wheels that constraints.txt pins, in a
folder shaped like a virtual environment of the system's Python. The wheels for each Python version are merged into one
folder: their compiled modules have the version in their names, and the other files are the same.
"""

from __future__ import annotations

import argparse
import filecmp
import shutil
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import PathDistribution
from pathlib import Path

from uv import find_uv_bin

from wifiloc.agent import __version__
from wifiloc.agent.service import units

HERE = Path(__file__).resolve().parent
REPO = HERE.parent
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
PYTHON_MINORS = [11, 12, 13]  # Debian 12, Ubuntu 24.04 and Debian 13
GLIBC_MINOR = 28  # the oldest that numpy's wheels run on
UNBUNDLED_EXTRAS = {"dev", "systemd"}  # systemd-python has no wheel, so the package depends on Debian's
SOURCES = ("agent", "positioning", "scanners", "systemd")
# What only building or testing a library needs, and large parts that wifiloc never loads.
TRIMMED = (
    *(".lock", "bin", "share", "**/tests", "*.dist-info/RECORD", "*.dist-info/direct_url.json", "*.dist-info/uv_*"),
    *(f"**/*.{suffix}" for suffix in ("a", "c", "cpp", "h", "pxd", "pxi", "pyx", "tp")),
    "fontTools/**/*.so",  # each has a pure-Python twin
    "matplotlib/mpl-data/sample_data",
    "scapy/contrib",
    "sklearn/datasets/data",
    "sklearn/datasets/images",
)
# These name the Python version that a wheel was built for. Any one of them will do.
MAY_DIFFER = ("*.dist-info/*", "*.dist-info/sboms/*", "__config__.py", "_build_config.py")
COPYRIGHT = """\
This package holds wifiloc and, in {folder}, the libraries below.
Each library is under its own licence, whose text is in licenses/NAME beside this file.
Their code is unchanged; tests, build files and some unused parts are left out.

"""


def uv(*arguments: str | Path) -> None:
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)


def build_wheel(scratch: Path) -> Path:
    """From a copy, because setuptools would also pack what earlier builds left in build/."""
    source = scratch / "source"
    for folder in SOURCES:
        shutil.copytree(REPO / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPO / name, source)
    uv("build", "--wheel", "--no-build-isolation", "--python", sys.executable, source)
    return next(source.glob("dist/*.whl"))


def install_libraries(wheel: Path, architecture: str, minors: list[int], libraries: Path, scratch: Path) -> None:
    extras = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    wanted = f"{wheel}[{','.join(sorted(extras.keys() - UNBUNDLED_EXTRAS))}]"
    for minor in minors:
        target = scratch / f"{architecture}-3.{minor}"
        uv(
            *("pip", "install", "--python", sys.executable, "--target", target, "--only-binary", ":all:"),
            *("--python-platform", f"{MACHINES[architecture]}-manylinux_2_{GLIBC_MINOR}"),
            *("--python-version", f"3.{minor}", "--constraint", REPO / "constraints.txt", wanted),
        )
        for path in [path for pattern in TRIMMED for path in target.glob(pattern)]:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        merge(target, libraries)
        shutil.rmtree(target)


def merge(source: Path, target: Path) -> None:
    for file in [path for path in source.rglob("*") if path.is_file()]:
        merged = target / file.relative_to(source)
        if not merged.exists():
            merged.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, merged)  # a move would share the file, and its mode, with uv's cache
        elif not any(map(file.match, MAY_DIFFER)) and not filecmp.cmp(file, merged, shallow=False):
            raise SystemExit(f"{file.relative_to(source)} differs between Python versions, so they cannot share it")


def copy_licences(libraries: Path, docs: Path) -> list[str]:
    """Returns a line for each library."""
    lines = []
    for info in sorted(libraries.glob("*.dist-info"), key=lambda path: path.name.lower()):
        library = PathDistribution(info)
        if library.name == "wifiloc":
            continue
        texts = [*info.glob("licenses"), *info.glob("LICEN[CS]E*"), *info.glob("COPYING*")]
        if not texts:
            raise SystemExit(f"{library.name} comes without the text of its licence")
        folder = docs / "licenses" / library.name
        folder.mkdir(parents=True)
        for text in texts:
            for path in text.iterdir() if text.is_dir() else [text]:
                shutil.move(path, folder)
        lines.append(f"{library.name} {library.version} {library.metadata.get('License-Expression', '')}".strip())
    return lines


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def lay_out(root: Path, wheel: Path, architecture: str, minors: list[int], scratch: Path) -> None:
    prefix, docs = root / units.PACKAGE_PREFIX.relative_to("/"), root / "usr/share/doc/wifiloc"
    libraries = prefix / "lib/packages"
    install_libraries(wheel, architecture, minors, libraries, scratch)
    link(libraries / "systemd", "/usr/lib/python3/dist-packages/systemd")
    for minor in minors:
        link(prefix / f"lib/python3.{minor}/site-packages", "../packages")
    write(prefix / "pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n")
    link(prefix / "bin/python", "/usr/bin/python3")
    # -I keeps out the PYTHONPATH of other software, such as a robot's older numpy.
    script = f"#!{units.PACKAGE_PREFIX}/bin/python -I\nfrom wifiloc.agent.__main__ import main\n\nmain()\n"
    write(root / units.PACKAGE_COMMAND.relative_to("/"), script, 0o755)
    write(root / "usr/share/bash-completion/completions/wifiloc", 'eval "$(_WIFILOC_COMPLETE=bash_source wifiloc)"\n')
    for target, source in units.SOURCES.items():
        write(root / "usr/lib" / target, (REPO / "systemd" / source).read_text())

    shutil.copytree(REPO / "docs", docs / "docs", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    for name in ("README.md", "CHANGELOG.md"):
        shutil.copy(REPO / name, docs)
    heading = COPYRIGHT.format(folder=Path("/", libraries.relative_to(root)))
    write(docs / "copyright", heading + "".join(f"{line}\n" for line in copy_licences(libraries, docs)))


def add_control(root: Path, architecture: str, minors: list[int]) -> None:
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    control = (HERE / "control").read_text()
    write(
        root / "DEBIAN/control",
        control.format(
            version=__version__,
            architecture=architecture,
            kib=sum(-(-file.stat().st_size // 1024) for file in files),
            oldest=f"3.{minors[0]}",
            too_new=f"3.{minors[-1] + 1}",
            glibc=f"2.{GLIBC_MINOR}",
        ),
    )
    for name, mode in (("postinst", 0o755), ("prerm", 0o755), ("triggers", 0o644)):
        write(root / "DEBIAN" / name, (HERE / name).read_text(), mode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", action="append", choices=MACHINES, help="the default is both")
    parser.add_argument("--out", type=Path, default=REPO / "dist")
    parser.add_argument("--quick", action="store_true", help="compress lightly, for tests")
    parser.add_argument("--python", type=int, metavar="MINOR", help="for Python 3.MINOR alone, which is smaller")
    options = parser.parse_args()
    minors = [options.python] if options.python else PYTHON_MINORS
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        wheel = build_wheel(scratch)
        for architecture in options.arch or MACHINES:
            root, package = scratch / architecture, options.out / f"wifiloc_{__version__}_{architecture}.deb"
            lay_out(root, wheel, architecture, minors, scratch)
            add_control(root, architecture, minors)
            subprocess.run(["chmod", "-R", "u=rwX,go=rX", root], check=True)  # whatever the builder's umask was
            compression = ["-Zzstd", "-z1"] if options.quick else ["-Zxz"]
            subprocess.run(["dpkg-deb", "--root-owner-group", *compression, "--build", root, package], check=True)


if __name__ == "__main__":
    main()
