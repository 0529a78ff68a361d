"""DAGs that Tidegate's tasks run."""

import time
from datetime import datetime, timezone
from typing import Any

from airflow.sdk import DAG, Asset, Param, task

START = datetime(2020, 1, 1, tzinfo=timezone.utc)

with DAG("tasks_flaky", schedule=None, start_date=START, params={"rows": Param(1, type="integer")}):

    @task
    def load(**context: Any) -> None:
        print(f"loading {context['params']['rows']} rows for {context['ds']}")
        if context["ti"].try_number == 1:
            raise ValueError("the table is locked")

    load()

with DAG("tasks_slow", schedule=None):

    @task
    def nap() -> None:
        time.sleep(300)

    nap()

paused = DAG("tasks_paused", schedule="@daily", start_date=START, is_paused_upon_creation=True)
on_assets = DAG("tasks_on_assets", schedule=[Asset("s3://tasks/never")])
