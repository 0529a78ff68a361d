"""A DAG that moves to Tidegate and back. The test sets MOVED to give it schedule=None."""

import os

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset

a, b = Asset("s3://moving/a"), Asset("s3://moving/b")

with DAG("moving_load", schedule=None):
    EmptyOperator(task_id="load", outlets=[a, b])

with DAG("moving_report", schedule=None if "MOVED" in os.environ else a & b):
    EmptyOperator(task_id="total")
