from tests.authoring.conftest import author, report

__all__ = ["author", "report"]
