"""`read_table` beside `pandas.read_csv` on clean CSV. Each read has a process of its own, for its peak memory.

python benchmarks/reading.py [MEGABYTES [TABLE ...]]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

AMOUNT = "round(200 * random() - 100, 5)"
COUNT = "(10000 * random())::INTEGER"
LABEL = "['north', 'south', 'east', 'west', 'centre'][1 + (4 * random())::INTEGER]"
GAPPY = f"CASE WHEN random() > 0.1 THEN {AMOUNT} END"
TIME = "TIMESTAMP '2020-01-01' + INTERVAL (range) SECOND"
TABLES = {
    "numbers": ["random()"] * 10 + [AMOUNT] * 10,
    "mixed": ["range", TIME, *[AMOUNT] * 6, *[GAPPY] * 2, *[COUNT] * 4, *[LABEL] * 4],
    "text": ["'user-' || range", "md5(range::VARCHAR) || ' was here'", *[LABEL] * 4, *[AMOUNT] * 4],
    "pixels": ["(255 * random() ** 8)::INTEGER"] * 400,
}
READERS = {"pandas": "from pandas import read_csv as read", "fitdoctor": "from fitdoctor import read_table as read"}
TIMED = """
import sys, time
started = time.perf_counter()
frame = read(sys.argv[1])
seconds = time.perf_counter() - started
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
total = sum(frame[name].sum() for name in frame if frame[name].dtype.kind in "if")
print(seconds, int(peak) / 1024, *frame.shape, total)
"""
TRIAL_ROWS = 10_000


def write(file: Path, columns: list[str], megabytes: int) -> None:
    def rows(count: int) -> None:
        chosen = ", ".join(f"{column} AS x{index}" for index, column in enumerate(columns))
        duckdb.sql(f"SELECT {chosen} FROM range({count})").write_csv(str(file))

    rows(TRIAL_ROWS)
    rows(TRIAL_ROWS * megabytes * 10**6 // file.stat().st_size)


def measure(reader: str, file: Path) -> list[float]:
    done = subprocess.run([sys.executable, "-c", READERS[reader] + TIMED, file], stdout=subprocess.PIPE, check=True)
    return list(map(float, done.stdout.split()))


def main(megabytes: str = "100", *tables: str) -> None:
    for table in tables or TABLES:
        with tempfile.TemporaryDirectory() as folder:
            write(file := Path(folder) / "table.csv", TABLES[table], int(megabytes))
            theirs, ours = (measure(reader, file) for reader in READERS)
            assert ours[2:4] == theirs[2:4]
            assert abs(ours[4] / theirs[4] - 1) < 1e-9
            print(
                f"{table}, {file.stat().st_size / 1e6:,.0f} MB: {ours[0]:.2f} s and {ours[1]:,.0f} MB, "
                f"against {theirs[0]:.2f} s and {theirs[1]:,.0f} MB for pandas",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
