"""What the race ran on."""

import platform
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import sprat
from bench import peers
from bench.race import timed


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"(.*?)\s*: (.*)", info.read_text())) if info.exists() else {}
    if "model name" not in fields:
        return platform.machine()
    return (
        f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"
    )


def streaming_read(threads: int) -> float:
    """Bytes a second in dot products, with each thread reading its share of a GiB once."""
    pairs = np.ones((2, threads, (1 << 27) // threads), np.float32)
    with ThreadPoolExecutor(threads) as pool:
        return pairs.nbytes / min(
            timed(lambda: list(pool.map(np.dot, *pairs)))[0] for _ in range(9)
        )


def describe() -> dict[str, Any]:
    config = sprat.config()
    return {
        "cpu": cpu_name(),
        "isa": config["isa"],
        "threads": config["threads"],
        "streaming_read": streaming_read(config["threads"]),
        "sprat": config["version"],
        "peers": peers.versions(),
    }
