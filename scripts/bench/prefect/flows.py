"""Serves the twins of the benchmark's DAGs, as listed in dags.json. Each flow notes when it starts."""

import asyncio
import json
import os
import sys
import time
from pathlib import Path

from prefect import flow
from prefect.events import DeploymentEventTrigger, emit_event
from prefect.runner import Runner

HOME = Path(os.environ["PREFECT_HOME"])
UPDATED = "bench.asset.updated"


@flow
def twin(outlets: list[str]):
    now = time.time() * 1000
    with open(HOME / "starts", "a") as starts:
        starts.write(f"{now}\n")
    for uri in outlets:
        emit_event(event=UPDATED, resource={"prefect.resource.id": uri})


async def serve(poll_seconds: float):
    runner = Runner(query_seconds=poll_seconds, limit=8)
    for each in json.loads((HOME / "dags.json").read_text()):
        trigger = DeploymentEventTrigger(expect={UPDATED}, match={"prefect.resource.id": each["on"]})
        await runner.aadd_flow(
            twin, name=each["id"], triggers=[trigger], parameters={"outlets": each.get("outlets", [])}
        )
    await runner.start()


if __name__ == "__main__":
    os.chdir(HOME)
    asyncio.run(serve(float(sys.argv[1])))
