"""Print the benchmark table as Markdown."""

import compileall
import importlib
import pkgutil
import tempfile
from pathlib import Path

import click

import bigexpr
from benchmarks import jobs
from benchmarks.harness import Bench

JOBS = [module.name for module in pkgutil.iter_modules(jobs.__path__)]


def cells(timing):
    if timing is None:
        return "", ""
    memory = f"{timing.peak_bytes / 1e9:.2f} GB" if timing.peak_bytes else ""
    return f"{timing.seconds:.3g} s" if timing.seconds < 100 else f"{timing.seconds:.0f} s", memory


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(JOBS))
@click.option("--full", is_flag=True, help="Add the jobs at full Toil size (20 GB of disk).")
@click.option("--repeats", default=3, help="Runs of each command; the fastest counts.")
@click.option("--seed", default=7, help="Seed of the generated data.")
@click.option(
    "--folder",
    type=Path,
    default=Path(tempfile.gettempdir()) / "bigexpr-benchmarks",
    help="Where generated data are kept between runs.",
)
def main(names, full, repeats, seed, folder):
    """Time the named jobs, or all of them, beside their peers."""
    (folder / "out").mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(Path(bigexpr.__file__).parent, quiet=1)  # as pip does on installing
    bench = Bench(folder, full, repeats, seed)
    print("| job | time | memory | peer | its time | its memory | speed-up |")
    print("| --- | ---: | ---: | --- | ---: | ---: | ---: |")
    for name in names or JOBS:
        for row in importlib.import_module(f"benchmarks.jobs.{name}").run(bench):
            ratio = f"{row.peer.seconds / row.ours.seconds:.2f}×" if row.peer else ""
            line = [row.job, *cells(row.ours), row.peer_name, *cells(row.peer), ratio]
            print("|", " | ".join(line), "|", flush=True)


if __name__ == "__main__":
    main()
