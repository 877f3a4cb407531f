"""Import images, with or without labels.

Review can begin while it runs. Running it again carries on where it stopped, and stores nothing twice.
If the folder has a labels.csv, as an export does, the labels come from that.
"""

import argparse
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a folder, an image, or a CSV of labels beside its images"
    )
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument(
        "--labels", type=Path, metavar="CSV", help="a file with a column of paths and one of labels"
    )
    labels.add_argument(
        "--class-folders", dest="class_level", action="store_const", const=0, help="each folder names a class"
    )
    labels.add_argument(
        "--class-level", type=int, metavar="N", help="of nested folders, the Nth from the top names the class"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the labels that images have already"
    )
    parser.add_argument("--task", default="", help="the task, which is created if need be (default: default)")
    parser.add_argument(
        "--source", default="", help="a name for where they came from (default: the folder's)"
    )
    parser.add_argument("--person", default="", help="who gave the labels (default: import of SOURCE)")


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from huntaway.client import Client, ImportReport
    from huntaway.folder_walk import some_of

    def show(report: ImportReport) -> None:
        bar.total = report.total
        bar.update(report.done - bar.n)

    with (
        Client.find(arguments.home, arguments.task, arguments.person) as client,
        tqdm(
            desc="Importing", unit=" images", delay=1, mininterval=0.2 if sys.stderr.isatty() else 10
        ) as bar,
    ):
        report = client.import_files(
            arguments.path,
            csv=arguments.labels,
            class_level=arguments.class_level,
            source=arguments.source,
            overwrite=arguments.overwrite,
            progress=show,
        )
    for problem in report.problem_lines():
        print(problem, file=sys.stderr)
    if report.passed_over_paths:
        print(f"Passed over, as not images: {some_of(report.passed_over_paths)}.", file=sys.stderr)
    if report.moved_from:
        print(f"The labels are for files in {report.moved_from}, taken to be this folder.", file=sys.stderr)
    problems = len(report.problems) + report.unlisted_problems
    print(
        f"Task {client.task}: {report.new:,} new, {report.known:,} there already, "
        f"{report.labelled:,} with labels, {problems:,} with problems, "
        f"{report.passed_over:,} other files passed over."
    )
    if report.unused_folders > 1:
        print(
            f"If the {report.unused_folders:,} folders name classes, run this again with --class-folders.",
            file=sys.stderr,
        )
    return 0 if report.new or report.known else 1
