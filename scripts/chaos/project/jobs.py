"""The Python tasks. They write down what the tasks in parts.js do."""

import json
import os
import signal
import time
from pathlib import Path
from typing import Any


def in_folder(name: str) -> Path:
    return Path(os.environ["CHAOS_FOLDER"], name)


def write_down(kind: str, entry: dict[str, Any]) -> None:
    with in_folder(f"{kind}-{os.getpid()}.jsonl").open("a") as file:
        file.write(json.dumps(entry) + "\n")


def now() -> int:
    return time.time_ns() // 1_000_000


def record(ctx: Any, dag_id: str, run_id: str, attempt: int) -> None:
    began = now()
    saw = {"checked": [event.extra.get("name", event.id) for event in ctx.triggering("checked")]}
    time.sleep(0.15)
    note = {"dag": dag_id, "run": run_id, "attempt": attempt, "worker": int(os.environ["CHAOS_WORKER"])}
    write_down("seen", {**note, "partition": None, "saw": saw, "from": began, "to": now()})


def crash(dag_id: str, run_id: str) -> None:
    mark = in_folder(f"begun-{dag_id}-{run_id}")
    is_first = not mark.exists()
    mark.touch()
    write_down("bodies", {"dag": dag_id, "run": run_id})
    if is_first:
        os.kill(os.getpid(), signal.SIGSEGV)
