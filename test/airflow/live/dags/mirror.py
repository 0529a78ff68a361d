"""A producer, a consumer, and a consumer whose runs stay queued, for the mirror's tests."""

from airflow.sdk import DAG, Asset, task

orders = Asset(name="mirror_orders", uri="s3://mirror/orders/")
sales = Asset("s3://mirror/sales")
named = Asset(name="mirror_named")

with DAG("mirror_load", schedule=None):

    @task(outlets=[orders])
    def copy(*, outlet_events):
        outlet_events[orders].extra = {"rows": 7, "big": 2**63 - 1}

    copy()

with DAG("mirror_idle", schedule=None):

    @task(outlets=[named])
    def never():
        pass

    never()

with DAG("mirror_report", schedule=[sales]):

    @task
    def report():
        pass

    report()
