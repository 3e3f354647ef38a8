"""Times Sluice and its peers side by side, checks that their results agree, and prints Markdown tables."""

import argparse
import sys
from pathlib import Path

import report
from engines import DATA_WORKLOADS, EXACT_WORKLOADS, MAIN_WORKLOADS, PEERS, SHAPE_WORKLOADS, WORKLOADS, sluice_engines
from inputs import make_missing_inputs
from sklearn_shapes import make_missing_shapes


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/compare", description=__doc__)
    parser.add_argument(
        "--workloads", nargs="+", choices=WORKLOADS, default=MAIN_WORKLOADS, help="default: those up to startup"
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="default: 1, which is 5.9 GB of files")
    parser.add_argument("--runs", type=int, default=3, help="of each workload; the best counts (default: 3)")
    parser.add_argument("--data", type=Path, help="where the inputs are, or are to be made (default: in the cache)")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.scale <= 0 or args.runs < 1:
        parser.error("--scale and --runs must be positive")
    return args


def main() -> None:
    args = parse_arguments()
    folder = (args.data or args.cache / f"bench-inputs-{args.scale:g}").absolute()
    if set(args.workloads) - {"reduce", "join", "tasks", "jobs", "barrier", "startup", *SHAPE_WORKLOADS}:
        make_missing_inputs(folder, args.scale)
    if set(args.workloads) & set(SHAPE_WORKLOADS):
        make_missing_shapes(folder)
    sluices = sluice_engines()
    engines = sluices + [PEERS[name]() for name in args.peers]

    measurements: report.Measurements = {workload: {} for workload in args.workloads}
    disagreements = []
    for workload, runs in measurements.items():
        for engine in engines:
            if workload in engine.workloads:
                runs[engine.name] = engine.measure(workload, folder, args.scale, args.runs)
                print(f"{workload}, {engine.name}: {report.best(runs[engine.name]):.3g} s", file=sys.stderr)
        results = {name: {run.result for run in its_runs} for name, its_runs in runs.items()}
        if workload in EXACT_WORKLOADS and len(set().union(*results.values())) > 1:
            disagreements.append(f"the results of {workload} differ: {results}")

    sections = [
        report.machine_description(),
        f"Seconds at scale {args.scale:g}, best of {args.runs}. Sluice's columns are ranks × slots.",
        report.time_table(measurements, engines),
        report.target_table(measurements, sluices),
    ]
    if set(DATA_WORKLOADS) & set(measurements):
        sections.append(report.memory_table(measurements, sluices))
    print(*sections, sep="\n\n")
    if disagreements:
        sys.exit("\n".join(disagreements))


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, ValueError) as error:
        sys.exit(str(error))
