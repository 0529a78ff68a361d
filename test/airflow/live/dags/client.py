"""More DAGs than the client's test asks for in one page."""

from airflow.sdk import DAG

for n in range(5):
    globals()[f"dag_{n}"] = DAG(f"client_page_{n}", schedule=None, tags=["client"])
