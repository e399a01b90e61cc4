"""The matrix product in NumPy's BLAS."""

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from peers.inputs import uniform, zeros
from peers.protocol import Case, read_request, report_runs


def main() -> None:
    request = read_request()
    rows, inner, columns = (request.sizes[name] for name in ("ROWS", "INNER", "COLUMNS"))
    a = uniform(np.float32, 1, -1, 1, rows, inner)
    b = uniform(np.float32, 2, -1, 1, inner, columns)
    c = zeros(np.float32, rows, columns)
    # The table names the kernel, because a BLAS that mistakes the processor is much slower.
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            print("library", pool["internal_api"], pool["version"], pool.get("architecture", ""))
    with threadpool_limits(request.threads):
        report_runs(Case(lambda: np.matmul(a, b, out=c)), request.repeats)


if __name__ == "__main__":
    main()
