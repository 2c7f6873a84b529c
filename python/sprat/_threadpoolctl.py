"""Makes sprat one of the thread pools that threadpoolctl lists and limits."""

from __future__ import annotations

import threadpoolctl

from sprat import _core


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = "openmp"  # what limits OpenMP limits sprat, whichever threads it runs on
    internal_api = "sprat"
    filename_prefixes = ("_core.",)
    check_symbols = ("sprat_thread_count",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.sprat_thread_count())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.sprat_set_thread_count(int(num_threads))

    def get_version(self) -> str:
        return str(_core.config()["version"])


threadpoolctl.register(Controller)
