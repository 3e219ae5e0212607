"""The pages. Their templates escape all that they are given."""

import functools
import os
from importlib import resources
from typing import Any

import jinja2

from pyspk import settings
from pyspk.monitor.history import History
from pyspk.monitor.web import drawings, figures
from pyspk.monitor.web.replies import Parameters, Refusal, Reply, found, number, parameter

STATIC = {"style.css": "text/css", "icon.svg": "image/svg+xml"}
MAX_TASK_ROWS = 200


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = figures.duration, figures.size, figures.clock, figures.counted, os.path.basename
    templates.filters.update({each.__name__: each for each in filters})
    return templates


def render(template: str, **values: Any) -> Reply:
    return Reply(_templates().get_template(f"{template}.html").render(values), "text/html")


def static(path: list[str]) -> Reply:
    name = "/".join(path)
    kind = found(STATIC, name, "file")
    return Reply((resources.files(__package__) / "templates" / name).read_text("utf-8"), kind)


def page(history: History, root: str, path: list[str], parameters: Parameters) -> Reply:
    def chosen() -> int:
        return number(parameter(parameters, "id"))

    values: dict[str, Any] = {}
    match path:
        case ["jobs" | "stages" | "storage" | "executors" | "functions" | "failures"]:
            template = path[0]
        case ["SQL"]:
            template = "queries"
        case ["environment"]:
            template, values = "environment", {"defaults": _defaults(history)}
        case ["jobs", "job"]:
            template, values = "job", _job(history, chosen())
        case ["stages", "stage"]:
            template, values = "stage", _stage(history, chosen(), parameter(parameters, "attempt"))
        case ["SQL", "execution"]:
            query = found(history.queries, chosen(), "query")
            jobs = [job for job in history.jobs.values() if job.query == str(query.id)]
            template, values = "query", {"query": query, "jobs": jobs}
        case _:
            raise Refusal("There is no such page.")
    return render(template, history=history, root=root, tab=path[0], **values)


def _defaults(history: History) -> list[settings.Setting[Any]]:
    """Those of the release that is running, so none for a log."""
    unset = [each for each in settings.ALL_SETTINGS if each.default and each.key not in history.application.settings]
    return sorted(unset, key=lambda each: each.key) if history.is_live else []


def _job(history: History, job_id: int) -> dict[str, Any]:
    job = found(history.jobs, job_id, "job")
    timeline = drawings.timeline(history, history.tasks_of(job.stages))
    return {"job": job, "graph": drawings.stage_graph(history, job), "timeline": timeline}


def _stage(history: History, stage_id: int, attempt: str) -> dict[str, Any]:
    attempts = history.attempts_of(stage_id)
    latest = attempts[0].facts.attempt if attempts else 0
    stage = found(history.stages, (stage_id, number(attempt) if attempt else latest), "stage and attempt")
    tasks = history.tasks_of([stage])
    notable = sorted(tasks, key=lambda task: (task.status != "failed", -(history.seconds(task) or 0)))
    return {
        "stage": stage,
        "attempts": attempts,
        "tasks": notable[:MAX_TASK_ROWS],
        "left_out": len(notable[MAX_TASK_ROWS:]),
        "timeline": drawings.timeline(history, tasks),
        "spread": figures.spread(history, tasks),
        "skew": figures.skew(history, tasks),
    }
