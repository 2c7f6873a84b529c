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
    """Bytes a second, with each thread reading its share of a GiB once."""
    shares = np.array_split(np.ones(1 << 27, np.int64), threads)
    with ThreadPoolExecutor(threads) as pool:
        return (1 << 30) / min(timed(lambda: list(pool.map(np.max, shares)))[0] for _ in range(5))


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
