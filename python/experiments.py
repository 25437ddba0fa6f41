"""Tests one of the papers' claims: trains small models for equal steps, scores them and prints a Markdown table.

    python3 python/experiments.py attention --data Train400 --test Set5 Set12 Set14 --out runs

Options after `--` go to every `srgrad train`, as in `-- --device cuda --batch 16`. The same command again goes on
from where it was stopped. It needs only Python's standard library.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean

MSRAFFN = "--model msraffn-small --scale 4"
USRNET = "--model attention-usrnet-tiny"

# Each variant's options for `srgrad train`.
EXPERIMENTS = {
    "attention": {kind: f"{USRNET} --attention {kind}" for kind in ("none", "se", "ca")},
    "ablation": {
        "whole": MSRAFFN,
        "no-multi-scale": f"{MSRAFFN} --branches 1",
        "no-attention-fusion": f"{MSRAFFN} --fusion plain",
    },
    "grid": {
        f"B{blocks}C{branches}": f"{MSRAFFN} --blocks {blocks} --branches {branches}"
        for blocks in (4, 6, 8)
        for branches in (6, 8, 10)
    },
    "recipe": {
        f"{name}-{recipe}": f"{model} --recipe {recipe}"
        for name, model in (("msraffn", MSRAFFN), ("usrnet", USRNET))
        for recipe in ("paper", "ours")
    },
}

Results = dict[str, float]  # By the column's title.


def srgrad(program: str, *arguments: str) -> str:
    finished = subprocess.run([program, *arguments], stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode != 0:
        sys.exit(1)  # srgrad has named the cause.
    return finished.stdout


def train(program: str, run: Path, options: list[str]) -> Results:
    record = run.with_name(f"{run.name}.json")
    if (run / "checkpoint.safetensors").exists():
        if not record.exists() or json.loads(record.read_text()) != options:
            sys.exit(f"{run} was trained with other options: choose another --out")
        srgrad(program, "train", "--resume", str(run))
    else:
        run.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(options))
        srgrad(program, "train", *options, "--out", str(run))

    with (run / "log.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    last_tenth = [row for row in rows if row["loss"] and int(row["step"]) >= 0.9 * int(rows[-1]["step"])]
    results = {
        "Minutes": float(rows[-1]["seconds"]) / 60,
        "Training loss, levels": 255 * mean(float(row["loss"]) for row in last_tenth),
    }
    if rows[-1]["val_psnr"]:
        results["Validation, dB"] = float(rows[-1]["val_psnr"])
    return results


def score(program: str, run: Path, tests: list[Path], degradation: list[str]) -> Results:
    results = {}
    for test in tests:
        scores = json.loads(
            srgrad(program, "eval", str(test), "--model", str(run / "model.safetensors"), "--json", *degradation)
        )
        for case in scores.get("cases", [scores]):
            channel = "Y" if case["protocol"] == "bicubic" else "RGB"
            results[f"{test.name} ×{case['scale']}, {channel}"] = case["psnr"]
    return results


def cell(seeds: list[Results], column: str) -> str:
    """The mean over the seeds, and half of their range."""
    values = [results[column] for results in seeds if column in results]
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{mean(values):.2f} ± {(max(values) - min(values)) / 2:.2f}"


def table(variants: dict[str, list[Results]]) -> str:
    columns = list(dict.fromkeys(column for seeds in variants.values() for column in seeds[0]))
    rows = [["Variant", *columns], ["---"] * (len(columns) + 1)]
    rows += [[name, *(cell(seeds, column) for column in columns)] for name, seeds in variants.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--data", required=True, help="the training images")
    parser.add_argument("--val", help="images for the validation curves, which also choose each run's weights")
    parser.add_argument("--test", required=True, nargs="+", type=Path, help="the sets to score")
    parser.add_argument("--out", required=True, type=Path, help="the folder for the runs")
    parser.add_argument("--steps", default="2000", help="of each run (default 2000)")
    parser.add_argument("--seeds", default=["0", "1"], nargs="+", help="(default 0 1)")
    parser.add_argument("--kernel", default="gaussian:1.6", help="USRNet's test blur (default gaussian:1.6)")
    built = shutil.which(Path(__file__).parents[1] / "build/srgrad")
    parser.add_argument("--srgrad", default=built or "srgrad", help="the program (default: the built or installed one)")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, extra = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    extra = [part for word in extra for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if not shutil.which(args.srgrad):
        parser.error(f"there is no program {args.srgrad}: build it, or name it with --srgrad")
    for test in args.test:
        if not test.is_dir():
            parser.error(f"{test} is not a folder")
    if len({test.name for test in args.test}) < len(args.test):
        parser.error("the test folders need different names, which title the columns")

    shared = ["--data", args.data, "--steps", args.steps, *(["--val", args.val] if args.val else []), *extra]
    hardware = [word for i, word in enumerate(extra) if {"--device", "--threads"} & {word, *extra[i - 1 : i]}]
    variants: dict[str, list[Results]] = {}
    for name, options in EXPERIMENTS[args.experiment].items():
        degradation = ["--scale", "1,2,3,4", "--kernel", args.kernel] if USRNET in options else ["--scale", "4"]
        for seed in args.seeds:
            run = args.out / args.experiment / f"{name}-seed{seed}"
            print(run, file=sys.stderr)
            results = train(args.srgrad, run, [*options.split(), *shared, "--seed", seed])
            variants.setdefault(name, []).append(results | score(args.srgrad, run, args.test, degradation + hardware))
    print(table(variants))


if __name__ == "__main__":
    main()
