"""run_upstream_tests.py FOLDER REPORT: run upstream's tests, and write each one's outcome as JSON."""

import json
import sys
from pathlib import Path

import pytest


class Outcomes(dict):
    __hash__ = object.__hash__  # pytest keeps plug-ins in a set

    def pytest_runtest_logreport(self, report):
        if report.failed:
            # The message must be about a file of the data that Linaro served. The ONNX parser's names none.
            message = report.longrepr.reprcrash.message
            self[report.nodeid] = (
                "no data" if "/testdata/" in message or "(null) filename" in message else message
            )
        elif report.skipped or report.when == "call":
            self.setdefault(report.nodeid, report.outcome)

    def pytest_collectreport(self, report):
        if report.failed:
            self[report.nodeid] = str(report.longrepr)


# test_setup.py is for upstream's setup.py, which ours replaces.
options = ["--ignore-glob=*test_setup.py", "-p", "no:cacheprovider", "--assert=plain", "--tb=line", "-q"]
pytest.main([sys.argv[1], *options], plugins=[outcomes := Outcomes()])
Path(sys.argv[2]).write_text(json.dumps(outcomes))
