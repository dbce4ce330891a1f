"""How much a second copy slows the library, the app and a command, here and in an older tree.

    python benchmarks/busy_cores.py OLDER_TREE [--spins 1000 3000]

The second copy is the same tree, started the same way, tracing without a pause. All rows take
turns in each round, so that they meet the same drift of the machine. Leave the machine alone.
"""

import argparse
import os
import random
import re
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, PIPE, Popen, run

HERE = Path(__file__).resolve().parent
SECONDS = 0.8  # of calls, for each row in each state and round
SETTLE_SECONDS = 1.1  # the library needs two looks at the load to follow a change


def new_text() -> str:
    """The app would answer a known text from its cache."""
    return "我昨天在公园看见了" + "".join(random.choices("我你他猫狗书老师学生", k=5)) + "。"


def times_of(call: Callable[[], object]) -> list[float]:
    times: list[float] = []
    while sum(times) < SECONDS:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return times


def child(arguments: argparse.Namespace) -> None:
    """Obeys its input: "time" prints times, and "work" keeps busy until the next line."""
    if arguments.child == "torch-first":
        import torch  # noqa: F401
    import viz_transformer as vt

    model = vt.load(arguments.model, device="cpu")
    call = partial(model.decode if arguments.decode else model.trace, arguments.text)
    call()
    print(flush=True)
    for line in sys.stdin:
        print(*(times_of(call) if line == "time\n" else []), flush=True)
        while line == "work\n" and not select.select([sys.stdin], [], [], 0)[0]:
            call()


@contextmanager
def copy_of(tree: Path, imports: str, **settings: str) -> Iterator[Callable[[str], list[float]]]:
    command = [sys.executable, __file__, *sys.argv[1:], "--child", imports]
    variables = os.environ | settings | {"PYTHONPATH": str(tree)}
    with Popen(command, env=variables, stdin=PIPE, stdout=PIPE, text=True) as process:
        assert process.stdin and process.stdout and process.stdout.readline()

        def tell(order: str) -> list[float]:
            print(order, file=process.stdin, flush=True)
            return [float(seconds) for seconds in process.stdout.readline().split()]

        yield tell


@contextmanager
def app_of(tree: Path, **settings: str) -> Iterator[Callable[[], list[float]]]:
    """Times the Attention page's reply, without a browser."""
    import httpx
    from harness import serving

    with (
        serving(tree / "app.py", PYTHONPATH=str(tree), **settings) as served,
        httpx.Client(base_url=served.url, trust_env=False, timeout=120) as client,
    ):
        widget = next(c for c in client.get("config").json()["components"] if c["type"] == "html")

        def page() -> None:
            data = {"parameters": {"text": new_text()}, "visitor": "a-visitor-name"}
            body = {"data": data, "fn_name": "respond", "session_hash": "benchmark"}
            body["component_id"] = widget["id"]
            assert client.post("gradio_api/component_server", json=body).json()["drawn"]

        page()
        yield partial(times_of, page)


def command_times(tree: Path, text: str, **settings: str) -> list[float]:
    command = [sys.executable, "-m", "viz_transformer", "decode", text]
    variables = os.environ | settings
    return times_of(partial(run, command, cwd=tree, env=variables, stdout=DEVNULL, check=True))


@dataclass
class Row:
    use: str
    tree: str
    measure: Callable[[], list[float]]
    tell_second_copy: Callable[[str], object]
    idle: list[float] = field(default_factory=list)
    busy: list[float] = field(default_factory=list)


def start_rows(arguments: argparse.Namespace, running: ExitStack) -> Iterator[Row]:
    trees = {"older": (arguments.older.resolve(), {}), "this": (HERE.parent, {})}
    for spins in arguments.spins:
        trees[f"this, always {spins} spins"] = HERE.parent, {"GOMP_SPINCOUNT": spins}
    for name, (tree, settings) in trees.items():
        for imports in ["library"] + ["torch-first"] * (name == "this"):
            first, second = (
                running.enter_context(copy_of(tree, imports, **settings)) for _ in range(2)
            )
            yield Row(imports, name, partial(first, "time"), second)
            if imports == "library" and not arguments.library_only:
                yield Row("app", name, running.enter_context(app_of(tree, **settings)), second)
                command = partial(command_times, tree, arguments.text, **settings)
                yield Row("command", name, command, second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("older", type=Path, help="a checkout of an earlier version")
    parser.add_argument("--spins", nargs="+", default=[], help="also try these GOMP_SPINCOUNTs")
    parser.add_argument("--model", default="zh-en", help="for the library's rows")
    parser.add_argument("--text", default="我昨天在车站遇见了我的老师。")
    parser.add_argument("--decode", action="store_true", help="time `decode` in place of `trace`")
    parser.add_argument("--library-only", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        return child(arguments)
    for name in filter(re.compile("G?OMP_|KMP_|MKL_").match, list(os.environ)):
        del os.environ[name]  # the trees' own defaults are the subject
    with ExitStack() as running:
        rows = list(start_rows(arguments, running))
        for _ in range(arguments.rounds):
            for row in rows:
                time.sleep(SETTLE_SECONDS)
                row.idle += row.measure()
            for row in rows:
                row.tell_second_copy("work")
                time.sleep(SETTLE_SECONDS)
                row.busy += row.measure()
                row.tell_second_copy("rest")
    print("| Use | Tree | Idle | With a second copy | Busy ÷ idle | Idle ÷ older idle |")
    print("| --- | --- | --- | --- | --- | --- |")
    for row in sorted(rows, key=lambda row: row.use):
        older = next((other for other in rows if other.use == row.use != "torch-first"), rows[0])
        idle, busy = 1000 * median(row.idle), 1000 * median(row.busy)
        ratios = f"{busy / idle:.2f}× | {idle / (1000 * median(older.idle)):.2f}×"
        print(f"| {row.use} | {row.tree} | {idle:.1f} ms | {busy:.1f} ms | {ratios} |")


if __name__ == "__main__":
    main()
