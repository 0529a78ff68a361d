"""DAGs with each kind of schedule, for the import to read. They are paused, and never run."""

from datetime import datetime, timedelta

import pendulum
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, AssetAlias, Param, dag
from airflow.timetables.assets import AssetOrTimeSchedule
from airflow.timetables.events import EventsTimetable
from airflow.timetables.interval import CronDataIntervalTimetable, DeltaDataIntervalTimetable
from airflow.timetables.trigger import CronTriggerTimetable, MultipleCronTriggerTimetable
from dateutil.relativedelta import relativedelta

COMMON = {"tags": ["import"], "is_paused_upon_creation": True}
START = datetime(2026, 1, 1)
IN_LONDON = {"owner": "finance", "start_date": pendulum.datetime(2026, 1, 1, tz="Europe/London")}

orders = Asset(name="import_orders", uri="s3://import/orders", extra={"format": "csv"})
web = Asset("s3://import/web")
till = Asset("s3://import/till")
ledger = Asset("import+db://loader:hunter2@db.invalid/ledger")

with DAG(
    "import_producer",
    schedule="@daily",
    default_args=IN_LONDON,
    max_active_runs=1,
    description="It's `${quoted}` */",
    doc_md="""
    # Orders

    Run `load` for ${day}.
    """,
    params={
        "rows": Param(10, type="integer", minimum=1, description="How many"),
        "mode": Param("full", enum=["full", "delta"]),
        "day": Param(None, type=["null", "string"], format="date"),
        "plain": [1, 2],
    },
    **COMMON,
):
    EmptyOperator(task_id="load", outlets=[orders, web, till, ledger])


@dag(schedule="30 6 * * 1-5", start_date=pendulum.datetime(2026, 1, 1, tz="Asia/Seoul"), catchup=True, **COMMON)
def import_seoul():
    EmptyOperator(task_id="work")


import_seoul()

plain = DAG("import_plain", schedule="@daily", start_date=START, end_date=datetime(2099, 1, 1), **COMMON)
manual = DAG("_import_manual", params={"who": Param(type="string")}, **COMMON)
nested = DAG("import_nested", schedule=orders & (web | till) & ledger, **COMMON)
refs = DAG("import_refs", schedule=Asset.ref(name="import_orders") | Asset.ref(uri="s3://import/web"), **COMMON)
unknown = DAG("import_unknown_ref", schedule=Asset.ref(name="import_nothing"), **COMMON)
aliased = DAG("import_alias", schedule=[AssetAlias("import_exports")], **COMMON)
either = DAG(
    "import_either",
    schedule=AssetOrTimeSchedule(timetable=CronTriggerTimetable("0 6 * * *", timezone="Europe/Paris"), assets=[web]),
    start_date=START,
    **COMMON,
)
intervals = DAG(
    "import_intervals", schedule=CronDataIntervalTimetable("0 0 * * *", "America/New_York"), start_date=START, **COMMON
)
window = DAG(
    "import_window", schedule=CronTriggerTimetable("0 0 * * *", timezone="UTC", interval=timedelta(days=7)), **COMMON
)
several = DAG(
    "import_crons", schedule=MultipleCronTriggerTimetable("0 1 * * *", "30 2,4 * * *", timezone="UTC"), **COMMON
)
delta = DAG("import_delta", schedule=timedelta(minutes=90), start_date=START, catchup=True, **COMMON)
days = DAG("import_days", schedule=DeltaDataIntervalTimetable(timedelta(days=1)), start_date=START, **COMMON)
months = DAG("import_months", schedule=relativedelta(months=1), start_date=START, **COMMON)
once = DAG("import_once", schedule="@once", start_date=START, **COMMON)
continuous = DAG("import_continuous", schedule="@continuous", start_date=START, max_active_runs=1, **COMMON)
events = DAG("import_events", schedule=EventsTimetable([pendulum.datetime(2099, 1, 1)]), **COMMON)
wrapping = DAG("import_wrapping", schedule="0 22-1 * * *", **COMMON)
