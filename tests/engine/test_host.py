import pytest

from wheelforge.engine import host


@pytest.mark.parametrize(("cores", "megabytes", "jobs"), [(8, 64000, 8), (64, 4500, 4), (4, 300, 1)])
def test_jobs_fit_both_cores_and_memory(cores, megabytes, jobs, monkeypatch):
    monkeypatch.setattr(host, "cores", lambda: cores)
    monkeypatch.setattr(host, "free_megabytes", lambda: megabytes)
    assert host.job_count(1000) == jobs
