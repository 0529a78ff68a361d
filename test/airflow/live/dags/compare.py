"""No pool has this name, so a run stays active until the test ends it."""

from airflow.sdk import DAG, Asset, AssetAlias, BaseOperator

orders = Asset("s3://compare/orders")

with DAG("compare_busy", schedule=[orders], max_active_runs=1, tags=["compare"]):
    BaseOperator(task_id="wait", pool="no_such_pool")

with DAG("compare_alias", schedule=[AssetAlias("compare-alias")], tags=["compare"]):
    BaseOperator(task_id="wait", pool="no_such_pool")
