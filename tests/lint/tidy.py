"""Runs clang-tidy on a build's sources, skipping those that passed before with the same headers, flags and checks."""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Unit:
    source: Path
    compiler: str
    flags: list[str]
    members: tuple[Path, ...]  # the checkout's sources that it compiles: itself, or those of a unity build


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if entry["file"].endswith(".c"):  # it only embeds a file
            continue
        source = Path(entry["file"])
        united = re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE) if "Unity" in source.parts else []
        if members := tuple(
            path for path in map(CHECKOUT.joinpath, united or [source]) if not path.is_relative_to(build)
        ):
            compiler, *words = shlex.split(entry["command"])
            flags = words[: words.index("-o")]
            # Warnings are the compiler's job.
            units.append(Unit(source, compiler, [flag for flag in flags if not flag.startswith("-W")], members))
    return units


@cache
def system_header_flags(compiler: str) -> list[str]:
    """Gives clang the compiler's libraries, though not the intrinsics that only GCC can parse."""
    log = subprocess.run([compiler, "-xc++", "-E", "-v", "-"], input="", capture_output=True, text=True, check=True)
    listing = log.stderr.split("<...> search starts here:\n")[1].split("End of search list")[0]
    folders = [Path(line.strip()) for line in listing.splitlines()]
    standard_library = [f"-isystem{folder}" for folder in folders if "c++" in folder.parts]
    others = [folder for folder in folders if "c++" not in folder.parts and not (folder / "stdarg.h").exists()]
    return ["-nostdlibinc", *standard_library, *(f"-idirafter{folder}" for folder in others)]


def fingerprint(unit: Unit) -> str:
    """The same in any clone. The paths of clang-tidy and the compiler name their environments, and so the libraries."""
    rule = subprocess.run([unit.compiler, *unit.flags, "-MM", "-MG", unit.source], capture_output=True, text=True)
    names = re.findall(r"(?:\\ |[^\s\\])+", rule.stdout)[1:]
    files = [Path(__file__), CHECKOUT / ".clang-tidy", unit.source, *(Path(n.replace("\\ ", " ")) for n in names)]
    digest = hashlib.sha256(repr((sys.prefix, unit)).replace(str(CHECKOUT), "").encode())
    for file in files:
        digest.update(file.read_bytes() if file.exists() else b"missing")
    return digest.hexdigest()


def findings(unit: Unit, passed: Path) -> str:
    mark = passed / fingerprint(unit)
    if mark.exists():
        return ""
    tidy = Path(sys.prefix) / "bin/clang-tidy"
    flags = [*unit.flags, *system_header_flags(unit.compiler)]
    process = subprocess.run(
        [tidy, "--quiet", f"--config-file={CHECKOUT}/.clang-tidy", unit.source, "--", *flags],
        capture_output=True,
        text=True,
    )
    if process.returncode != 0:
        return process.stdout or f"{unit.source}: clang-tidy failed\n{process.stderr}"
    mark.touch()
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("passed", type=Path, help="the folder that remembers what passed")
    parser.add_argument("jobs", type=int)
    parser.add_argument("paths", type=Path, nargs="+", help="check the sources at or under these")
    args = parser.parse_args()
    args.passed.mkdir(parents=True, exist_ok=True)
    units = [
        unit
        for unit in read_units(args.build.resolve())
        if any(member.is_relative_to(path) for member in unit.members for path in args.paths)
    ]

    # A finding in a header comes back from every source that includes it.
    seen: set[str] = set()
    with ThreadPoolExecutor(args.jobs) as pool:
        for text in pool.map(lambda unit: findings(unit, args.passed), units):
            for finding in re.split(r"^(?=.*: error: )", text, flags=re.MULTILINE):
                if finding and (headline := finding.partition("\n")[0]) not in seen:
                    seen.add(headline)
                    print(finding, end="", flush=True)
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
