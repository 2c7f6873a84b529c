"""Race sprat against the fastest of its peers. A ratio above 1 means that sprat wins."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import sprat
from bench import machine, peers, race, report
from bench.families import FAMILIES
from bench.inputs import Input, all_inputs
from bench.race import Case, Family

ROOT = Path(__file__).parents[1]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--family", default="", metavar="REGEX", help="only these families")
    parser.add_argument("--input", default="", metavar="REGEX", help="only these inputs")
    parser.add_argument("--threads", type=int, default=sprat.get_num_threads())
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", metavar="FOLDER")
    parser.add_argument("--json", type=Path, default=ROOT / "build/bench.json", metavar="FILE")
    options = parser.parse_args(argv)

    sprat.set_num_threads(options.threads)
    peers.set_threads(options.threads)
    families = [family for family in FAMILIES if re.search(options.family, family.name)]
    facts = machine.describe()
    print(report.machine_line(facts), report.CASE_HEADER, sep="\n\n")

    def races(takes: Callable[[str, str], bool]) -> Iterator[tuple[Family, Input, Case]]:
        for source in all_inputs(options.data):
            for family in (family for family in families if takes(family.name, source.name)):
                sprat.set_num_threads(family.threads or options.threads)
                yield from ((family, source, case) for case in family.cases(source) if case.peers)

    results = []
    for entrants in races(lambda _, source: bool(re.search(options.input, source))):
        results.append(race.run(*entrants))
        print(report.case_line(results[-1]), flush=True)
    if not results:
        parser.error("no case matches, or none has a peer installed")

    # A shared machine is slow for seconds at a time. A second race tells that from a real loss.
    lost = {(r.family, r.input, r.label): r for r in results if report.is_large_loss(r)}
    for family, source, case in races(lambda *names: any(key[:2] == names for key in lost)):
        if result := lost.get((family.name, source.name, case.label)):
            result.ratio_again = race.run(family, source, case).ratio

    print("", report.summary(families, results, facts["streaming_read"]), sep="\n")
    records = [{**asdict(result), "ratio": result.ratio} for result in results]
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"machine": facts, "results": records}, indent=1))
    print(f"\nWrote {options.json}")


if __name__ == "__main__":
    main()
