"""Let threadpoolctl see and limit our threads. Importing this registers us, and loads little."""

import threadpoolctl

import rosenblatt


class _Unlimited(int):
    """The default number of threads. threadpoolctl hands it back to lift a limit."""


class ThreadLimit(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "rosenblatt"
    # A controller must name a loaded library. Ours is compiled in memory, so NumPy's stands in.
    filename_prefixes = ("_multiarray_umath",)

    most: int | None = None  # for the whole process

    def get_num_threads(self) -> int:
        from rosenblatt.training.threads import default_jobs  # noqa: PLC0415 (it loads the engine)

        return ThreadLimit.most or _Unlimited(default_jobs())

    def set_num_threads(self, num_threads: int) -> None:
        is_lifted = isinstance(num_threads, _Unlimited) or num_threads < 1
        ThreadLimit.most = None if is_lifted else int(num_threads)

    def get_version(self) -> str:
        return rosenblatt.__version__


threadpoolctl.register(ThreadLimit)
