"""Ends every run with one line of counts."""

import pytest

pytest.register_assert_rewrite("preload")


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None:
        passed, failed, errors = (
            len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error")
        )
        print(f"{passed} passed, {failed + errors} failed")
