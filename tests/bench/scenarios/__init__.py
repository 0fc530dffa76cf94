"""A scenario starts what it needs on a stage, and returns rows of results."""

from scenarios import bulk, claims, large, settings, traffic

SCENARIOS = {
    "writes": traffic.writes,
    "replays": traffic.replays,
    "single": traffic.single,
    "pass": traffic.pass_through,
    "large": large.large,
    "postgres": settings.postgres,
    "download": bulk.download,
    "upload": bulk.upload,
    "fences": traffic.fences,
    "claims": claims.claims,
    "expiry": settings.expiry,
    "log": settings.access_log,
    "tls": settings.tls,
    "threads": settings.threads,
}
