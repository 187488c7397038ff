"""Prefect's servers, schedules and artifacts. Only a tracked run imports them."""
